import type { Value } from '../encoding/value.ts';
import { Fault, faultFrom, leavesInstanceSound, outOfMemory, timedOut, tooDeep } from './faults.ts';
import { HeapLimit } from './heap-limit.ts';
import { difference, imageLengthOf, rebuild, type Snapshot } from './image.ts';
import type { Instance } from './instance.ts';
import type { IntlCalls } from './intl.ts';
import { Attempt } from './layout.ts';
import { Cost } from './meter.ts';
import type { Slice, SliceResult, Turn } from './slice.ts';
import type { Tape } from './tape.ts';

/** Reading the state is not part of a turn's budget. This is enough for the largest, in milliseconds. */
const STATE_READING_TIME = 500;

/** What a slice gets from the batch that it runs in. */
export interface Workbench {
  readonly instance: Instance;
  /** How long its turns have taken. */
  milliseconds: number;
  /** Stands for the heap that the instance holds now, if that is a good one. */
  resident: object | undefined;
  hasTimeFor(sliceTime: number): boolean;
  /** @returns the tape that the turn is recorded on */
  enter(turn: Turn, intl: IntlCalls): Tape;
  randomBytes(length: number): Uint8Array;
  takeImage(length: number): Int32Array;
  recycle(image: Int32Array): void;
}

/** All that is known to be good. It is replaced in one assignment, so a trap cannot leave it half made. */
interface Progress {
  readonly turns: number;
  /** Missing after a turn that only checked it: it is read when the heap is copied. */
  readonly state: Value | undefined;
  readonly checkpoint: Checkpoint;
}

/** The last point at which the heap was copied. */
interface Checkpoint {
  readonly turns: number;
  readonly state: Value | undefined;
  readonly snapshot: Snapshot;
}

/**
 * Runs one slice. Copying the heap costs more than a small turn, so it is done once, at the end. Undoing a turn is
 * going back to the last copy, and playing the good turns since then again from their tapes.
 */
export class SliceRun<T extends Turn> {
  readonly #done: T[] = [];
  readonly #tapes: Tape[] = [];
  #progress: Progress;
  #seed: Uint8Array | undefined;
  #running: T | undefined;
  #failed: SliceResult<T>['failed'];
  #milliseconds = 0;
  #highestTop = 0;

  constructor(
    private readonly slice: Slice<T>,
    private bench: Workbench,
  ) {
    const checkpoint = { snapshot: slice.snapshot, turns: 0, state: undefined };
    this.#progress = { turns: 0, state: undefined, checkpoint };
  }

  /** Whether every turn that is done is in a snapshot. */
  get isSaved(): boolean {
    return this.#progress.turns === this.#progress.checkpoint.turns;
  }

  run(): void {
    const { slice, bench } = this;
    while (!this.#failed && bench.hasTimeFor(this.#milliseconds)) {
      const turn = slice.next(this.#done);
      if (!turn) break;
      this.#attempt(turn);
    }
    this.save(bench);
  }

  /** @param bench another than the one that the turns ran in, if that one's instance was dropped */
  save(bench: Workbench): void {
    this.bench = bench;
    if (this.isSaved && (this.slice.staysAwake || this.#progress.checkpoint.snapshot.isAsleep)) return;
    this.#wake();
    if (this.slice.staysAwake) this.#keep();
    else this.sleep();
  }

  /** Keeps the heap as its difference from the loaded one. */
  sleep(): void {
    const { bench } = this;
    const { base, limit, memory, loadedBytes } = this.slice.program;
    this.#wake();
    bench.resident = undefined;
    bench.instance.collector.tidy(limit - memory + loadedBytes);
    const image = this.#capture();
    this.#checkIn({ isAsleep: true, words: difference(base, image) });
    bench.recycle(image);
  }

  /** Heap in use, counting garbage that has not been collected yet. */
  measure(): number {
    this.#wake();
    return this.#heapLimit.used;
  }

  /**
   * The engine trapped while this slice ran.
   * @returns whether a turn is to blame
   */
  abort(error: unknown): boolean {
    const fault = this.#faultFrom(error);
    const turn = this.#running ?? this.#forfeit();
    if (this.#running) this.#endTurn();
    this.#milliseconds += Cost.rebuild;
    if (turn) this.#failed = { turn, fault };
    return turn !== undefined;
  }

  result(): SliceResult<T> {
    const { snapshot, turns, state } = this.#progress.checkpoint;
    const { memory, limit } = this.slice.program;
    this.#done.length = turns;
    const peakBytes = Math.max(0, memory - Math.max(0, limit - this.#highestTop));
    return { done: this.#done, failed: this.#failed, snapshot, state, milliseconds: this.#milliseconds, peakBytes };
  }

  #attempt(turn: T): void {
    const { instance } = this.bench;
    this.#wake();
    this.bench.resident = undefined;
    const attempt = instance.prepareTurn();
    const tape = this.bench.enter(turn, this.slice.program.intl);
    instance.meter.start(this.slice.budget);
    this.#running = turn;
    const outcome = this.#execute(turn, attempt, tape);
    const code = outcome instanceof Fault ? outcome.code : undefined;
    this.#endTurn();

    if (attempt === Attempt.first && instance.hasRunOutOfMemory && code !== 'timeout') this.#retry(Attempt.collected);
    else if (attempt === Attempt.collected && code === 'out-of-memory' && this.#mayBorrow(turn))
      this.#retry(Attempt.withLoan);
    else if (outcome instanceof Fault) {
      this.#failed = { turn, fault: outcome };
      if (attempt === Attempt.withLoan) this.#retry(Attempt.collected);
    } else {
      this.#tapes.push(tape);
      const turns = this.#done.push(turn);
      const progress = { turns, state: outcome, checkpoint: this.#progress.checkpoint };
      if (!tape.isWhole) this.#keep(progress);
      else this.bench.resident = this.#progress = progress;
    }
  }

  #endTurn(): void {
    const { bench } = this;
    const milliseconds = bench.instance.meter.stop();
    this.#running = undefined;
    this.#milliseconds += milliseconds;
    bench.milliseconds += milliseconds;
    this.#highestTop = Math.max(this.#highestTop, bench.instance.highestTop);
  }

  /** @returns why the turn failed, or else the new state, if it was read */
  #execute(turn: T, attempt: Attempt, tape: Tape): Value | Fault | undefined {
    const { instance } = this.bench;
    const { budget, stateLimit, program, overdraft = 0 } = this.slice;
    const { event } = turn;
    const heapLimit = this.#heapLimit;
    try {
      let resetFence = attempt === Attempt.withLoan ? heapLimit.lend() : undefined;
      if (event[0] !== 'restore' || event[3] === undefined) instance.dispatch(event);
      else
        instance.dispatch(event, (build) => {
          resetFence = heapLimit.restore(overdraft, build);
        });
      if (instance.meter.isSpent) return timedOut(budget);
      turn.conclude(instance.hasRunOutOfMemory, instance.rejections.unhandled);
      instance.meter.extend(STATE_READING_TIME);
      // Only the last state of a slice is kept, and a first turn is often the last.
      const state = this.#done.length === 0 ? instance.readState(stateLimit) : undefined;
      if (state === undefined) instance.checkState(stateLimit);
      if (resetFence || heapLimit.isPassed) {
        // A replay would neither move the fence nor collect.
        tape.isWhole = false;
        instance.meter.exempt(resetFence ?? (() => instance.collector.collect()));
        if (heapLimit.isPassed) return outOfMemory(program.memory);
      }
      if (heapLimit.tighten()) tape.isWhole = false;
      return state;
    } catch (error) {
      if (!leavesInstanceSound(error)) throw error;
      return this.#faultFrom(error);
    }
  }

  get #heapLimit(): HeapLimit {
    return new HeapLimit(this.bench.instance, this.slice.program);
  }

  #mayBorrow({ event }: T): boolean {
    this.#wake();
    return event[0] !== 'restore' && this.#heapLimit.isNearlyFull;
  }

  #faultFrom(error: unknown): Fault {
    const { meter, hasRunOutOfMemory, hasRunOutOfStack } = this.bench.instance;
    if (meter.isSpent) return timedOut(this.slice.budget);
    return hasRunOutOfStack ? tooDeep() : faultFrom(error, this.slice.program.memory, hasRunOutOfMemory);
  }

  /** Undoes the turn, and collects the garbage. What comes next is noted in the heap, since the batch may end first. */
  #retry(attempt: Attempt): void {
    const { instance } = this.bench;
    this.#wake();
    this.bench.resident = undefined;
    instance.collector.collect();
    instance.setNote('attempt', attempt);
    this.#keep();
  }

  /** Gives up the turns that trapped when they were played again, as one at the very end of the host's stack might. */
  #forfeit(): T | undefined {
    if (this.isSaved) return undefined;
    const { checkpoint } = this.#progress;
    this.#progress = { ...checkpoint, checkpoint };
    return this.#done[checkpoint.turns];
  }

  #keep(progress?: Progress): void {
    const snapshot = { isAsleep: false, words: this.#capture() };
    this.#checkIn(snapshot, progress);
    this.bench.resident = snapshot;
  }

  #checkIn(snapshot: Snapshot, { turns, state: known }: Progress = this.#progress): void {
    const state = known === undefined && turns > 0 ? this.bench.instance.readState(this.slice.stateLimit) : known;
    const outdated = this.#progress.checkpoint.snapshot;
    this.#progress = { turns, state, checkpoint: { turns, state, snapshot } };
    if (!outdated.isAsleep) this.bench.recycle(outdated.words);
  }

  #capture(): Int32Array {
    const { instance } = this.bench;
    const { shape } = this.slice.program;
    const image = this.bench.takeImage(shape.lengthAt(instance.fence.top));
    shape.copyOut(instance.words, image);
    return image;
  }

  /** Makes the instance hold the heap as the last good turn left it. */
  #wake(): void {
    const { bench } = this;
    const { checkpoint, turns } = this.#progress;
    const { snapshot } = checkpoint;
    // A sleeper's heap is never left in the instance, and `fresh` is shared by all of a program's agents.
    const wanted = this.isSaved && !snapshot.isAsleep ? snapshot : this.#progress;
    if (bench.resident === wanted) return;
    bench.resident = undefined;
    this.#restore(snapshot);
    for (let index = checkpoint.turns; index < turns; index++) {
      bench.instance.prepareTurn();
      bench.instance.serve((this.#tapes[index] as Tape).player());
      bench.instance.dispatch((this.#done[index] as T).event);
    }
    bench.resident = wanted;
  }

  #restore(snapshot: Snapshot): void {
    const { bench } = this;
    const { shape, base, fresh, members } = this.slice.program;
    bench.instance.addOns.members = members;
    if (!snapshot.isAsleep) {
      shape.copyIn(snapshot.words, bench.instance.words);
      return;
    }
    const image = bench.takeImage(imageLengthOf(snapshot.words));
    rebuild(base, snapshot.words, image);
    shape.copyIn(image, bench.instance.words);
    bench.recycle(image);
    if (snapshot !== fresh) return;
    this.#seed ??= bench.randomBytes(8);
    bench.instance.seed(this.#seed);
  }
}
