import { afterTimeout, type Clock } from '../base/clock.ts';
import { Emitter } from '../base/emitter.ts';
import type { RandomBytes } from '../encoding/bytes.ts';
import { Batch } from './batch.ts';
import { Fault, faultFrom, leavesInstanceSound } from './faults.ts';
import type { Snapshot } from './image.ts';
import { Instance } from './instance.ts';
import { loadProgram, type Program, type Source } from './program.ts';
import type { Slice, SliceResult, Turn } from './slice.ts';
import { SliceRun } from './slice-run.ts';

const REBUILD_AGAIN_AFTER = 250;

/** What the engine needs from the machine. It needs no clock: see `Meter`. */
export interface EnginePlatform {
  /** QuickJS, as `instrument` leaves it. */
  readonly wasm: WebAssembly.Module;
  readonly randomBytes: RandomBytes;
}

/** Runs any number of agents, under their limits, in one instance of QuickJS that it replaces when it must. */
export class Engine {
  #instance: Instance | undefined;
  #building: Promise<void> | undefined;
  #hasEverBuilt = false;
  /** Emits why QuickJS cannot be rebuilt, and then `undefined` once it has been. */
  readonly troubleChanged = new Emitter<[error: unknown]>();

  constructor(private readonly platform: EnginePlatform) {}

  /** @param now what `Date.now()` says while the code's top level runs */
  load(source: Source, now: () => number): Promise<Program> {
    return this.#withInstance((instance) => {
      try {
        return this.#guard(() => loadProgram(new Batch(instance, this.platform.randomBytes), source, now));
      } catch (error) {
        if (instance.meter.isSpent)
          throw new Fault('timeout', "the code outside the agent's handlers ran for too long.");
        throw faultFrom(error, source.memory, instance.hasRunOutOfMemory);
      } finally {
        instance.meter.stop();
      }
    });
  }

  /**
   * Runs the slices in order until the batch's time is up. There is a result for each that was reached.
   * @param clock ends the batch sooner on a slow machine, and decides nothing else
   */
  async run<T extends Turn>(slices: readonly Slice<T>[], clock?: Clock): Promise<SliceResult<T>[]> {
    const runs: SliceRun<T>[] = [];
    const inBatch = (work: (batch: Batch) => void): Promise<void> =>
      this.#withInstance((instance) => {
        try {
          this.#guard(() => work(new Batch(instance, this.platform.randomBytes, slices.length > 1, clock)));
        } catch (error) {
          if (!runs.at(-1)?.abort(error)) throw error;
        }
      });
    await inBatch((batch) => {
      for (const slice of slices) {
        if (!batch.hasTimeFor(0)) return;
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

  /** Waits for an instance that is being built, if any. A virtual clock cannot see that wait. */
  async wasRebuilding(): Promise<boolean> {
    const building = this.#building;
    await building;
    return building !== undefined;
  }

  /** For work that runs none of the agent's code. */
  #atRest<R>(program: Program, snapshot: Snapshot, work: (run: SliceRun<Turn>) => R): Promise<R> {
    const slice = { program, snapshot, budget: 0, stateLimit: 0, staysAwake: true, next: () => undefined };
    return this.#withInstance((instance) =>
      this.#guard(() => work(new SliceRun(slice, new Batch(instance, this.platform.randomBytes)))),
    );
  }

  /** Drops the instance if `work` is cut short in the middle of C code. */
  #guard<R>(work: () => R): R {
    try {
      return work();
    } catch (error) {
      if (!leavesInstanceSound(error)) this.#instance = undefined;
      throw error;
    }
  }

  async #withInstance<R>(work: (instance: Instance) => R): Promise<R> {
    while (!this.#instance) {
      this.#building ??= this.#build().finally(() => {
        this.#building = undefined;
      });
      await this.#building;
    }
    return work(this.#instance);
  }

  /** After one success, a build fails only for lack of memory, so it is retried while work waits. */
  async #build(): Promise<void> {
    let failures = 0;
    while (!this.#instance) {
      try {
        this.#instance = await Instance.create(this.platform.wasm);
      } catch (error) {
        if (!this.#hasEverBuilt) throw error;
        if (failures++ === 0) this.troubleChanged.emit(error);
        await new Promise<void>((resolve) => afterTimeout(REBUILD_AGAIN_AFTER, resolve));
      }
    }
    this.#hasEverBuilt = true;
    if (failures > 0) this.troubleChanged.emit(undefined);
  }
}
