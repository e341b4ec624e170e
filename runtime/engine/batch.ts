import type { Clock } from '../base/clock.ts';
import { MidgeError } from '../base/errors.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import type { Arguments } from './arguments.ts';
import { callBuiltin } from './builtins.ts';
import { ImagePool } from './image-pool.ts';
import type { Caller, Instance } from './instance.ts';
import type { IntlCalls } from './intl.ts';
import { Cost } from './meter.ts';
import type { EnginePlatform } from './platform.ts';
import type { Turn } from './slice.ts';
import type { Workbench } from './slice-run.ts';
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

/** The turns that run between two looks at the node's links and disk. */
export class Batch implements Workbench, Caller {
  readonly instance: Instance;
  /** By the meter. */
  milliseconds = 0;
  readonly #startedAt: number;
  #turn: Pick<Turn, 'syscall' | 'now'> | undefined;
  #intl: IntlCalls | undefined;
  #tape = new Tape();

  constructor(
    private readonly workshop: Workshop,
    private readonly platform: EnginePlatform,
    private readonly isShared = false,
    private readonly clock?: Clock,
  ) {
    this.instance = workshop.instance;
    this.#startedAt = clock?.monotonic() ?? 0;
  }

  get resident(): object | undefined {
    return this.workshop.resident;
  }

  set resident(heap: object | undefined) {
    this.workshop.resident = heap;
  }

  hasTimeFor(sliceTime: number): boolean {
    if (this.#turn === undefined) return true;
    if (this.milliseconds >= BATCH_TIME || (this.isShared && sliceTime > SLICE_TIME)) return false;
    return !this.clock || this.clock.monotonic() - this.#startedAt < BATCH_TIME;
  }

  enter(turn: Pick<Turn, 'syscall' | 'now'>, intl: IntlCalls): Tape {
    this.#turn = turn;
    this.#intl = intl;
    this.#tape = new Tape();
    this.instance.serve(this);
    return this.#tape;
  }

  syscall(name: Syscall, args: Arguments): Answer {
    try {
      const bulky = callBuiltin(name, args, this.platform.randomBytes);
      if (bulky) this.#tape.isWhole = false;
      return bulky ?? this.#tape.record(this.#intl?.answer(name, args) ?? this.#turn?.syscall(name, args));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      args.meter.charge(Cost.refusal);
      return this.#tape.record({ code: error.code, message: error.message });
    }
  }

  now(): number {
    return this.#tape.record(this.#turn?.now() ?? 0);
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
