import { type ErrorCode, MidgeError, messageOf } from '../base/errors.ts';
import { formatDuration, formatSize } from '../base/units.ts';

/** What an agent threw. */
export interface Thrown {
  readonly message: string;
  readonly stack: string;
}

/** The guest threw, and did not catch it. */
export class GuestError extends Error {
  constructor(readonly thrown: Thrown) {
    super(thrown.message);
  }
}

export const NO_MEMORY: Thrown = { message: 'out of memory', stack: '' };

/** Why a turn, or the loading of a bundle, failed. */
export class Fault extends MidgeError {
  /** @param trace the agent's own stack, in the lines of its bundle */
  constructor(
    code: ErrorCode,
    message: string,
    readonly trace = '',
  ) {
    super(code, message);
  }
}

export const timedOut = (budget: number): Fault =>
  new Fault('timeout', `the turn ran past its budget of ${formatDuration(budget)}.`);

export const outOfMemory = (memory: number): Fault =>
  new Fault('out-of-memory', `the agent needed more than its ${formatSize(memory)} of memory.`);

export const tooLarge = (what: string, limit: number): MidgeError =>
  new MidgeError('too-large', `${what} is larger than the limit of ${formatSize(limit)}.`);

export const tooDeep = (trace?: string): Fault =>
  new Fault('stack-overflow', 'calls or data were nested too deeply.', trace);

/** After any other error, C code was cut short, and the instance cannot be trusted. */
export const leavesInstanceSound = (error: unknown): boolean =>
  error instanceof GuestError || error instanceof MidgeError;

export function faultFrom(error: unknown, memory: number, hasRunOutOfMemory: boolean): Fault {
  if (error instanceof Fault) return error;
  if (error instanceof MidgeError) return new Fault(error.code, error.message);
  if (error instanceof RangeError) return tooDeep();
  // Without memory, the error itself may be anything, even null.
  if (hasRunOutOfMemory) return outOfMemory(memory);
  if (!(error instanceof GuestError)) return new Fault('handler-error', `the engine failed: ${messageOf(error)}`);
  const { message, stack } = error.thrown;
  if (message === 'stack overflow') return tooDeep(stack);
  if (message === 'string too long' || message === 'invalid array buffer length') return outOfMemory(memory);
  return new Fault('handler-error', message, stack);
}
