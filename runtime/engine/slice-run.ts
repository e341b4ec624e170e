import type { Value } from '../encoding/value.ts';
import type { Batch } from './batch.ts';
import { Fault, faultFrom, leavesInstanceSound, outOfMemory, timedOut, tooDeep } from './faults.ts';
import { HeapLimit } from './heap-limit.ts';
import { difference, imageLengthOf, rebuild, type Snapshot } from './image.ts';
import { Attempt } from './layout.ts';
import { Cost } from './meter.ts';
import type { Recording } from './recording.ts';
import type { Slice, SliceResult, Turn } from './slice.ts';

/** Reading the state is not part of a turn's budget. This is enough for the largest, in milliseconds. */
const STATE_READING_TIME = 500;

/** The turns that have succeeded. It is replaced in one assignment, so a trap cannot leave it half made. */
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
 * going back to the last copy, and playing the good turns since then again from their recordings.
 */
export class SliceRun<T extends Turn> {
  readonly #done: T[] = [];
  readonly #recordings: Recording[] = [];
  #progress: Progress;
  #seed: Uint8Array | undefined;
  #running: T | undefined;
  #failed: SliceResult<T>['failed'];
  #milliseconds = 0;
  #highestTop = 0;

  constructor(
    private readonly slice: Slice<T>,
    private batch: Batch,
  ) {
    const checkpoint = { snapshot: slice.snapshot, turns: 0, state: undefined };
    this.#progress = { turns: 0, state: undefined, checkpoint };
  }

  /** Whether every turn that is done is in a snapshot. */
  get isSaved(): boolean {
    return this.#progress.turns === this.#progress.checkpoint.turns;
  }

  run(): void {
    const { slice, batch } = this;
    while (!this.#failed && batch.hasTimeFor(this.#milliseconds)) {
      const turn = slice.next(this.#done);
      if (!turn) break;
      this.#attempt(turn);
    }
    this.save(batch);
  }

  /** @param batch a new one, if the instance that ran the turns was dropped */
  save(batch: Batch): void {
    this.batch = batch;
    if (this.isSaved && (this.slice.staysAwake || this.#progress.checkpoint.snapshot.isAsleep)) return;
    this.#wake();
    if (this.slice.staysAwake) this.#saveAwake();
    else this.sleep();
  }

  /** Keeps the heap as its difference from the loaded one. */
  sleep(): void {
    const { instance } = this.batch;
    const { base, limit, memory, loadedBytes } = this.slice.program;
    this.#wake();
    instance.heldHeap = undefined;
    instance.collector.tidy(limit - memory + loadedBytes);
    const image = this.#capture();
    this.#saveCheckpoint({ isAsleep: true, words: difference(base, image) });
    instance.images.recycle(image);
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
    const turn = this.#running ?? this.#discardUnsaved();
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
    const { instance } = this.batch;
    this.#wake();
    instance.heldHeap = undefined;
    const attempt = instance.prepareTurn();
    const recording = this.batch.enter(turn, this.slice.program.intl);
    instance.meter.start(this.slice.budget);
    this.#running = turn;
    const outcome = this.#execute(turn, attempt, recording);
    const code = outcome instanceof Fault ? outcome.code : undefined;
    this.#endTurn();

    if (attempt === Attempt.first && instance.hasRunOutOfMemory && code !== 'timeout') this.#retry(Attempt.collected);
    else if (attempt === Attempt.collected && code === 'out-of-memory' && this.#mayBorrow(turn))
      this.#retry(Attempt.withLoan);
    else if (outcome instanceof Fault) {
      this.#failed = { turn, fault: outcome };
      if (attempt === Attempt.withLoan) this.#retry(Attempt.collected);
    } else {
      this.#recordings.push(recording);
      const turns = this.#done.push(turn);
      const progress = { turns, state: outcome, checkpoint: this.#progress.checkpoint };
      if (!recording.isReplayable) this.#saveAwake(progress);
      else instance.heldHeap = this.#progress = progress;
    }
  }

  #endTurn(): void {
    const { batch } = this;
    const milliseconds = batch.instance.meter.stop();
    this.#running = undefined;
    this.#milliseconds += milliseconds;
    batch.milliseconds += milliseconds;
    this.#highestTop = Math.max(this.#highestTop, batch.instance.highestTop);
  }

  /** @returns why the turn failed, or else the new state, if it was read */
  #execute(turn: T, attempt: Attempt, recording: Recording): Value | Fault | undefined {
    const { instance } = this.batch;
    const { budget, stateLimit, program, overdraft = 0 } = this.slice;
    const { event } = turn;
    const heapLimit = this.#heapLimit;
    try {
      let resetCeiling = attempt === Attempt.withLoan ? heapLimit.lend() : undefined;
      if (event[0] !== 'restore' || event[3] === undefined) instance.dispatch(event);
      else
        instance.dispatch(event, (build) => {
          resetCeiling = heapLimit.restore(overdraft, build);
        });
      if (instance.meter.isSpent) return timedOut(budget);
      turn.conclude(instance.hasRunOutOfMemory, instance.rejections.unhandled);
      instance.meter.extend(STATE_READING_TIME);
      // Only the last state of a slice is kept, and a first turn is often the last.
      const state = this.#done.length === 0 ? instance.readState(stateLimit) : undefined;
      if (state === undefined) instance.checkState(stateLimit);
      if (resetCeiling || heapLimit.isPassed) {
        // A replay would neither move the ceiling nor collect.
        recording.isReplayable = false;
        instance.meter.exempt(resetCeiling ?? (() => instance.collector.collect()));
        if (heapLimit.isPassed) return outOfMemory(program.memory);
      }
      if (heapLimit.tighten()) recording.isReplayable = false;
      return state;
    } catch (error) {
      if (!leavesInstanceSound(error)) throw error;
      return this.#faultFrom(error);
    }
  }

  get #heapLimit(): HeapLimit {
    return new HeapLimit(this.batch.instance, this.slice.program);
  }

  #mayBorrow({ event }: T): boolean {
    this.#wake();
    return event[0] !== 'restore' && this.#heapLimit.isNearlyFull;
  }

  #faultFrom(error: unknown): Fault {
    const { meter, hasRunOutOfMemory, hasRunOutOfStack } = this.batch.instance;
    if (meter.isSpent) return timedOut(this.slice.budget);
    return hasRunOutOfStack ? tooDeep() : faultFrom(error, this.slice.program.memory, hasRunOutOfMemory);
  }

  /** Undoes the turn, and collects the garbage. What comes next is noted in the heap, since the batch may end first. */
  #retry(attempt: Attempt): void {
    const { instance } = this.batch;
    this.#wake();
    instance.heldHeap = undefined;
    instance.collector.collect();
    instance.setNote('attempt', attempt);
    this.#saveAwake();
  }

  /** Discards turns that trapped on replay, which can happen when the host's stack is nearly exhausted. */
  #discardUnsaved(): T | undefined {
    if (this.isSaved) return undefined;
    const { checkpoint } = this.#progress;
    this.#progress = { ...checkpoint, checkpoint };
    return this.#done[checkpoint.turns];
  }

  #saveAwake(progress?: Progress): void {
    const snapshot = { isAsleep: false, words: this.#capture() };
    this.#saveCheckpoint(snapshot, progress);
    this.batch.instance.heldHeap = snapshot;
  }

  #saveCheckpoint(snapshot: Snapshot, { turns, state: known }: Progress = this.#progress): void {
    const state = known === undefined && turns > 0 ? this.batch.instance.readState(this.slice.stateLimit) : known;
    const outdated = this.#progress.checkpoint.snapshot;
    this.#progress = { turns, state, checkpoint: { turns, state, snapshot } };
    if (!outdated.isAsleep) this.batch.instance.images.recycle(outdated.words);
  }

  #capture(): Int32Array {
    const { instance } = this.batch;
    const { shape } = this.slice.program;
    const image = instance.images.take(shape.lengthAt(instance.arena.top));
    shape.copyOut(instance.words, image);
    return image;
  }

  /** Makes the instance hold the heap as the last good turn left it. */
  #wake(): void {
    const { instance } = this.batch;
    const { checkpoint, turns } = this.#progress;
    const { snapshot } = checkpoint;
    // A sleeping heap is never left in the instance, and `fresh` is shared by all of a program's agents.
    const wanted = this.isSaved && !snapshot.isAsleep ? snapshot : this.#progress;
    if (instance.heldHeap === wanted) return;
    instance.heldHeap = undefined;
    this.#restore(snapshot);
    for (let index = checkpoint.turns; index < turns; index++) {
      instance.prepareTurn();
      instance.serve((this.#recordings[index] as Recording).player());
      instance.dispatch((this.#done[index] as T).event);
    }
    instance.heldHeap = wanted;
  }

  #restore(snapshot: Snapshot): void {
    const { instance } = this.batch;
    const { shape, base, fresh, members } = this.slice.program;
    instance.addOns.members = members;
    if (!snapshot.isAsleep) {
      shape.copyIn(snapshot.words, instance.words);
      return;
    }
    const image = instance.images.take(imageLengthOf(snapshot.words));
    rebuild(base, snapshot.words, image);
    shape.copyIn(image, instance.words);
    instance.images.recycle(image);
    if (snapshot !== fresh) return;
    this.#seed ??= this.batch.randomBytes(8);
    instance.seed(this.#seed);
  }
}
