import type { Value } from '../encoding/value.ts';
import { KiB } from '../units.ts';
import { Fault, faultFrom, leavesInstanceSound, timedOut } from './faults.ts';
import { difference, imageLengthOf, rebuild, type Snapshot } from './image.ts';
import type { Instance } from './instance.ts';
import type { Slice, SliceResult, Turn } from './slice.ts';
import type { Stopwatch } from './stopwatch.ts';

/** What a slice gets from the batch that it runs in. */
export interface Workbench {
  readonly instance: Instance;
  readonly stopwatch: Stopwatch;
  /** The snapshot whose heap the instance holds now, if any. */
  resident: Snapshot | undefined;
  hasTimeFor(budget: number, sliceTime: number): boolean;
  enter(turn: Turn): void;
  randomBytes(length: number): Uint8Array;
  takeImage(length: number): Int32Array;
  recycle(image: Int32Array): void;
}

/** All that is known to be good. It is replaced in one assignment, so the watchdog cannot leave it half made. */
interface Checkpoint {
  readonly snapshot: Snapshot;
  readonly turns: number;
  readonly state: Value | undefined;
}

/** Garbage up to this much may go to sleep with an agent: collecting takes longer than a turn. */
const TOLERATED_GARBAGE = 2 * KiB;

/** Runs one slice, keeping a copy of the heap after each turn: undoing the next one is going back to that copy. */
export class SliceRun<T extends Turn> {
  readonly #done: T[] = [];
  #checkpoint: Checkpoint;
  #running: T | undefined;
  #failed: SliceResult<T>['failed'];
  #milliseconds = 0;
  #highestTop = 0;

  constructor(
    private readonly slice: Slice<T>,
    private readonly bench: Workbench,
  ) {
    this.#checkpoint = { snapshot: slice.snapshot, turns: 0, state: undefined };
  }

  run(): void {
    const { slice, bench } = this;
    while (!this.#failed && bench.hasTimeFor(slice.budget, this.#milliseconds)) {
      const turn = slice.next(this.#done);
      if (!turn) break;
      this.#attempt(turn);
    }
    if (!slice.staysAwake && !this.#checkpoint.snapshot.isAsleep) this.sleep();
  }

  /** Keeps the heap as its difference from the loaded one, without garbage or the contents of free blocks. */
  sleep(): void {
    const { instance } = this.bench;
    const { program } = this.slice;
    this.#wake();
    this.bench.resident = undefined;
    let holes = instance.fence.holes();
    const used = (): number => instance.fence.top - holes.bytes;
    const before = instance.note('usedWhenCollected');
    const ownBytes = before - (program.limit - program.memory + program.loadedBytes);
    if (used() - before > Math.max(TOLERATED_GARBAGE, ownBytes / 4)) {
      instance.collect();
      holes = instance.fence.holes();
      instance.setNote('usedWhenCollected', used());
    }
    for (const [start, end] of holes.spans) instance.words.fill(0, start >> 2, end >> 2);
    const image = this.#capture();
    this.#advance({ ...this.#checkpoint, snapshot: { isAsleep: true, words: difference(program.base, image) } });
    this.bench.recycle(image);
  }

  /** Heap in use, counting garbage that has not been collected yet. */
  measure(): number {
    const { fence } = this.bench.instance;
    this.#wake();
    return this.slice.program.memory - fence.room - fence.holes().bytes;
  }

  /**
   * The watchdog fired, or the engine trapped, while this slice ran.
   * @returns whether the turn that was running is to blame; if not, it is left to be tried again
   */
  abort(error?: unknown): boolean {
    const { slice, bench } = this;
    const turn = this.#running;
    if (!turn || this.#checkpoint.turns < this.#done.length) return false;
    this.#milliseconds += bench.stopwatch.turnTime;
    if (error !== undefined) {
      this.#failed = { turn, fault: faultFrom(error, slice.program.memory, bench.instance.hasRunOutOfMemory) };
    } else if (bench.stopwatch.isSpent()) this.#failed = { turn, fault: timedOut(slice.budget) };
    return this.#failed !== undefined;
  }

  result(): SliceResult<T> {
    const { snapshot, turns, state } = this.#checkpoint;
    const { memory, limit } = this.slice.program;
    this.#done.length = turns;
    const peakBytes = Math.max(0, memory - (limit - this.#highestTop));
    return { done: this.#done, failed: this.#failed, snapshot, state, milliseconds: this.#milliseconds, peakBytes };
  }

  #attempt(turn: T): void {
    const { instance, stopwatch } = this.bench;
    this.#wake();
    this.bench.resident = undefined;
    if (instance.isCollectionDue) instance.collect();
    const isLastChance = instance.note('isCollected') === 1;
    instance.setNote('isCollected', 0);
    this.bench.enter(turn);
    stopwatch.startTurn(this.slice.budget);
    this.#running = turn;
    const outcome = this.#execute(turn);
    this.#running = undefined;
    this.#milliseconds += stopwatch.turnTime;
    this.#highestTop = Math.max(this.#highestTop, instance.highestTop);

    if (instance.hasRunOutOfMemory && !isLastChance && !stopwatch.isSpent()) this.#collectForAnotherTry();
    else if (outcome instanceof Fault) this.#failed = { turn, fault: outcome };
    else {
      this.#done.push(turn);
      this.#keep(this.#done.length, outcome);
    }
  }

  /** @returns the new state, or why there is none */
  #execute(turn: T): Value | Fault {
    const { instance, stopwatch } = this.bench;
    const { budget, program, stateLimit } = this.slice;
    try {
      instance.dispatch(turn.event);
      if (stopwatch.isSpent()) return timedOut(budget);
      turn.conclude(instance.hasRunOutOfMemory);
      const state = instance.readState(stateLimit);
      return state === undefined ? new Fault('handler-error', 'state is undefined. Use null or {}.') : state;
    } catch (error) {
      if (!leavesInstanceSound(error)) throw error;
      return stopwatch.isSpent() ? timedOut(budget) : faultFrom(error, program.memory, instance.hasRunOutOfMemory);
    }
  }

  /** The heap may only have been full of garbage. */
  #collectForAnotherTry(): void {
    const { instance } = this.bench;
    this.#wake();
    instance.collect();
    instance.setNote('isCollected', 1);
    this.#keep(this.#checkpoint.turns, this.#checkpoint.state);
  }

  #keep(turns: number, state: Value | undefined): void {
    const snapshot = { isAsleep: false, words: this.#capture() };
    this.#advance({ snapshot, turns, state });
    this.bench.resident = snapshot;
  }

  #advance(checkpoint: Checkpoint): void {
    const { snapshot: outdated } = this.#checkpoint;
    this.#checkpoint = checkpoint;
    if (!outdated.isAsleep) this.bench.recycle(outdated.words);
  }

  #capture(): Int32Array {
    const { instance } = this.bench;
    const { shape } = this.slice.program;
    const image = this.bench.takeImage(shape.lengthAt(instance.fence.top));
    shape.copyOut(instance.words, image);
    return image;
  }

  /** Makes the instance hold the last checkpoint. */
  #wake(): void {
    const { bench } = this;
    const { snapshot } = this.#checkpoint;
    const { shape, base, fresh } = this.slice.program;
    if (bench.resident === snapshot) return;
    bench.resident = undefined;
    if (!snapshot.isAsleep) {
      shape.copyIn(snapshot.words, bench.instance.words);
      bench.resident = snapshot;
      return;
    }
    const image = bench.takeImage(imageLengthOf(snapshot.words));
    rebuild(base, snapshot.words, image);
    shape.copyIn(image, bench.instance.words);
    bench.recycle(image);
    if (snapshot === fresh) bench.instance.seed(bench.randomBytes(8));
  }
}
