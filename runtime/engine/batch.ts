import type { Clock } from '../base/clock.ts';
import { MidgeError } from '../base/errors.ts';
import { MiB } from '../base/units.ts';
import { type RandomBytes, utf8 } from '../encoding/bytes.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import type { Arguments } from './arguments.ts';
import type { Caller, Instance } from './instance.ts';
import type { IntlCalls } from './intl.ts';
import { Cost } from './meter.ts';
import { Recording } from './recording.ts';
import type { Turn } from './slice.ts';

/** No turn starts after this many milliseconds, so that the node gets to its links and its disk. */
const BATCH_TIME = 6;
/** Nor after this many in one slice, if other agents are waiting. */
export const SLICE_TIME = 2;
/** As in the Web Crypto API. */
const MAX_RANDOM_BYTES = 65_536;
/** Even at three bytes a character, the answer fits the engine's scratch space. */
const MAX_TEXT = 8 * MiB;
const NOT_ASCII = /[\x80-\uffff]/;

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
      const builtin = callBuiltin(name, args, this.randomBytes);
      // Their answers may be too large to record.
      if (builtin) this.#recording.isReplayable = false;
      return builtin ?? this.#recording.record(this.#intl?.answer(name, args) ?? this.#turn?.syscall(name, args));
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

/** Answers the syscalls that have no effect on anything, and so also work while a bundle loads. */
function callBuiltin(name: Syscall, args: Arguments, randomBytes: RandomBytes): Answer {
  if (name === 'encode') return [utf8(args.readText(0, MAX_TEXT))];
  if (name === 'decode') return [decode(args)];
  if (name !== 'random') return undefined;
  const length = args.read(0, 'the length', 1);
  if (typeof length === 'number' && length >= 0 && length <= MAX_RANDOM_BYTES) return [randomBytes(length >>> 0)];
  return { code: 'quota', message: `getRandomValues takes an array of up to ${MAX_RANDOM_BYTES} bytes.` };
}

function decode(args: Arguments): string | null {
  const bytes = args.read(0, 'the data', MAX_TEXT);
  const options = { fatal: !!args.readProperty(1, 'fatal', 1), ignoreBOM: !!args.readProperty(1, 'ignoreBOM', 1) };
  let text: string;
  try {
    text = new TextDecoder('utf-8', options).decode(bytes as Uint8Array);
  } catch {
    args.meter.charge(Cost.refusal);
    return null;
  }
  if (NOT_ASCII.test(text)) args.meter.charge(text.length * Cost.character);
  return text;
}
