import { MidgeError } from '../errors.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import { callBuiltin } from './builtins.ts';
import { ImagePool } from './image-pool.ts';
import type { Arguments, Caller, Instance } from './instance.ts';
import { callIntl } from './intl.ts';
import type { EnginePlatform } from './platform.ts';
import type { Turn } from './slice.ts';
import type { Workbench } from './slice-run.ts';
import { Stopwatch } from './stopwatch.ts';
import { Tape } from './tape.ts';

/** No turn starts after this many milliseconds, so that the node gets to its links and its disk. */
const BATCH_TIME = 6;
/** Nor after this many in one slice, if other agents are waiting. */
export const SLICE_TIME = 2;

/** An instance, and what lasts as long as it does. */
export class Workshop {
  readonly images = new ImagePool();
  resident: object | undefined;

  constructor(readonly instance: Instance) {}
}

/** One arming of the watchdog, which costs as much as dozens of turns. */
export class Batch implements Workbench, Caller {
  readonly instance: Instance;
  readonly stopwatch: Stopwatch;
  #turn: Pick<Turn, 'syscall' | 'now'> | undefined;
  #tape = new Tape();

  /** @param budget that of the first turn; others join only if theirs is close enough for the same timeout */
  constructor(
    private readonly workshop: Workshop,
    private readonly platform: EnginePlatform,
    private readonly budget: number,
    private readonly isShared: boolean,
  ) {
    this.instance = workshop.instance;
    this.stopwatch = new Stopwatch(platform);
  }

  /** Long enough for the interrupt handler to act first, and within twice any turn's budget plus 100 ms. */
  get timeout(): number {
    return this.budget * 1.25 + 50;
  }

  get resident(): object | undefined {
    return this.workshop.resident;
  }

  set resident(heap: object | undefined) {
    this.workshop.resident = heap;
  }

  hasTimeFor(budget: number, sliceTime: number): boolean {
    if (this.#turn === undefined) return budget === this.budget;
    if (budget > this.budget || this.timeout > 2 * budget + 75) return false;
    return this.stopwatch.batchTime < BATCH_TIME && !(this.isShared && sliceTime > SLICE_TIME);
  }

  enter(turn: Pick<Turn, 'syscall' | 'now'>): Tape {
    this.#turn = turn;
    this.#tape = new Tape();
    this.instance.serve(this);
    return this.#tape;
  }

  syscall(name: Syscall, args: Arguments): Answer {
    try {
      const bulky = callBuiltin(name, args, this.platform.randomBytes);
      if (bulky) this.#tape.isWhole = false;
      return bulky ?? this.#tape.record(callIntl(name, args) ?? this.#turn?.syscall(name, args));
    } catch (error) {
      if (error instanceof MidgeError) return this.#tape.record({ code: error.code, message: error.message });
      throw error;
    }
  }

  now(): number {
    return this.#tape.record(this.#turn?.now() ?? 0);
  }

  shouldInterrupt(): boolean {
    return this.stopwatch.isSpent();
  }

  randomBytes(length: number): Uint8Array {
    return this.platform.randomBytes(length);
  }

  takeImage(length: number): Int32Array {
    return this.workshop.images.take(length);
  }

  recycle(image: Int32Array): void {
    this.workshop.images.recycle(image);
  }
}
