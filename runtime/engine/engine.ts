import { KiB } from '../units.ts';
import { Batch, Workshop } from './batch.ts';
import { Fault, faultFrom, leavesInstanceSound } from './faults.ts';
import type { Snapshot } from './image.ts';
import { Instance } from './instance.ts';
import type { EnginePlatform } from './platform.ts';
import { loadProgram, type Program, type Source } from './program.ts';
import type { Slice, SliceResult, Turn } from './slice.ts';
import { SliceRun } from './slice-run.ts';

/** Runs any number of agents, under their limits, in one instance of QuickJS that it replaces when it must. */
export class Engine {
  #workshop: Workshop | undefined;
  #building: Promise<void> | undefined;
  /** Grows while the watchdog keeps firing on turns that never got their processor time. */
  #patience = 1;

  constructor(private readonly platform: EnginePlatform) {}

  /** @param now what `Date.now()` says while the code's top level runs */
  async load(source: Source, now: () => number): Promise<Program> {
    for (;;) {
      const program = await this.#withWorkshop((workshop) => this.#load(workshop, source, now));
      if (program) return program;
    }
  }

  /** Runs the slices in order until the batch's time is up. There is a result for each that was reached. */
  async run<T extends Turn>(slices: Iterable<Slice<T>>, isShared = false): Promise<SliceResult<T>[]> {
    const waiting = [...slices];
    const runs: SliceRun<T>[] = [];
    const inBatch = (work: (batch: Batch) => void): Promise<void> =>
      this.#withWorkshop((workshop) => {
        const batch = new Batch(workshop, this.platform, waiting[0]?.budget ?? 0, isShared);
        try {
          const isStarved = !this.#guard(batch, () => work(batch)) && !runs.at(-1)?.abort();
          this.#patience = isStarved ? this.#patience * 2 : 1;
        } catch (error) {
          if (!runs.at(-1)?.abort(error)) throw error;
        }
      });
    await inBatch((batch) => {
      for (const slice of waiting) {
        if (!batch.hasTimeFor(slice.budget, 0)) return;
        const run = new SliceRun(slice, batch);
        runs.push(run);
        run.run();
      }
    });
    // If the instance was dropped, the last slice's good turns are played again in a new one.
    const last = runs.at(-1);
    while (last && !last.isSaved) await inBatch((batch) => last.save(batch));
    return runs.map((run) => run.result());
  }

  sleep(program: Program, snapshot: Snapshot): Promise<Snapshot> {
    return this.#atRest(program, snapshot, (run) => {
      run.sleep();
      return run.result().snapshot;
    });
  }

  /** How many bytes of its heap an agent is using. */
  measure(program: Program, snapshot: Snapshot): Promise<number> {
    return this.#atRest(program, snapshot, (run) => run.measure());
  }

  /** Building an instance is the one wait that a virtual clock cannot see. This waits for it, if one is under way. */
  async wasRebuilding(): Promise<boolean> {
    const building = this.#building;
    await building;
    return building !== undefined;
  }

  /** For work that runs none of the agent's code, and so needs no watchdog. */
  #atRest<R>(program: Program, snapshot: Snapshot, work: (run: SliceRun<Turn>) => R): Promise<R> {
    const slice = { program, snapshot, budget: 0, stateLimit: 0, staysAwake: true, next: () => undefined };
    return this.#withWorkshop((workshop) => work(new SliceRun(slice, new Batch(workshop, this.platform, 0, false))));
  }

  /** @returns nothing if the machine was too busy to tell whether the code hangs */
  #load(workshop: Workshop, source: Source, now: () => number): Program | undefined {
    const budget = 500 + (5 * source.code.length) / KiB;
    const batch = new Batch(workshop, this.platform, budget, false);
    const tooSlow = new Fault('timeout', "the code outside the agent's handlers ran for too long.");
    workshop.resident = undefined;
    try {
      return loadProgram(workshop.instance, source, (syscall, work) => {
        batch.enter({ syscall, now });
        batch.stopwatch.startTurn(budget);
        if (!this.#guard(batch, work)) throw tooSlow;
      });
    } catch (error) {
      if (batch.stopwatch.isSpent()) throw tooSlow;
      if (error !== tooSlow) throw faultFrom(error, source.memory, workshop.instance.hasRunOutOfMemory);
      this.#patience *= 2;
      return undefined;
    }
  }

  /** Runs `work` under the watchdog, and drops the instance if that or a trap cut it short. */
  #guard(batch: Batch, work: () => void): boolean {
    let isSound = false;
    try {
      isSound = this.platform.watchdog(batch.timeout * this.#patience, work);
      return isSound;
    } catch (error) {
      isSound = leavesInstanceSound(error);
      throw error;
    } finally {
      if (!isSound) this.#workshop = undefined;
    }
  }

  async #withWorkshop<R>(work: (workshop: Workshop) => R): Promise<R> {
    while (!this.#workshop) {
      this.#building ??= Instance.create(this.platform).then((instance) => {
        this.#workshop = new Workshop(instance);
        this.#building = undefined;
      });
      await this.#building;
    }
    return work(this.#workshop);
  }
}
