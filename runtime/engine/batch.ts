import type { Clock } from '../base/clock.ts';
import { MidgeError } from '../base/errors.ts';
import type { RandomBytes } from '../encoding/bytes.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import type { Arguments } from './arguments.ts';
import { callBuiltin } from './builtins.ts';
import type { Caller, Instance } from './instance.ts';
import type { IntlCalls } from './intl.ts';
import { Cost } from './meter.ts';
import { Recording } from './recording.ts';
import type { Turn } from './slice.ts';

/** No turn starts after this many milliseconds, so that the node gets to its links and its disk. */
const BATCH_TIME = 6;
/** Nor after this many in one slice, if other agents are waiting. */
export const SLICE_TIME = 2;

/** The turns that run before the engine yields to the node's links and disk. */
export class Batch implements Caller {
  /** How long its turns have taken, by the meter. */
  milliseconds = 0;
  readonly #startedAt: number;
  #turn: Pick<Turn, 'syscall' | 'now'> | undefined;
  #intl: IntlCalls | undefined;
  #recording = new Recording();

  constructor(
    readonly instance: Instance,
    readonly randomBytes: RandomBytes,
    private readonly isShared = false,
    private readonly clock?: Clock,
  ) {
    this.#startedAt = clock?.monotonic() ?? 0;
  }

  hasTimeFor(sliceTime: number): boolean {
    if (this.#turn === undefined) return true;
    if (this.milliseconds >= BATCH_TIME || (this.isShared && sliceTime > SLICE_TIME)) return false;
    return !this.clock || this.clock.monotonic() - this.#startedAt < BATCH_TIME;
  }

  /** @returns where the turn's answers are recorded */
  enter(turn: Pick<Turn, 'syscall' | 'now'>, intl: IntlCalls): Recording {
    this.#turn = turn;
    this.#intl = intl;
    this.#recording = new Recording();
    this.instance.serve(this);
    return this.#recording;
  }

  syscall(name: Syscall, args: Arguments): Answer {
    try {
      const bulky = callBuiltin(name, args, this.randomBytes);
      if (bulky) this.#recording.isReplayable = false;
      return bulky ?? this.#recording.record(this.#intl?.answer(name, args) ?? this.#turn?.syscall(name, args));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      args.meter.charge(Cost.refusal);
      return this.#recording.record({ code: error.code, message: error.message });
    }
  }

  now(): number {
    return this.#recording.record(this.#turn?.now() ?? 0);
  }
}
