import { distance } from 'fastest-levenshtein';
import { withoutLikelySecrets } from './secrets.ts';

/** Stable names for what went wrong. They appear in `failure` messages and in the HTTP API. */
export type ErrorCode =
  | 'bad-bundle'
  | 'bad-input'
  | 'cancelled'
  | 'conflict'
  | 'denied'
  | 'expired'
  | 'handler-error'
  | 'interrupted'
  | 'io-error'
  | 'not-found'
  | 'out-of-memory'
  | 'quota'
  | 'stack-overflow'
  | 'storage'
  | 'timeout'
  | 'time-unknown'
  | 'too-large'
  | 'unreachable'
  | 'untrusted';

/** An expected failure. Its message gives the cause and, where there is one, the next step. */
export class MidgeError extends Error {
  override name = 'MidgeError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const NO_REASON = 'no reason was given';

export function refuse(problem: string): never {
  throw new MidgeError('bad-input', problem);
}

/** What was thrown, in words. Anything can be thrown, so this takes anything, and never throws itself. */
export function messageOf(thrown: unknown): string {
  if (typeof thrown !== 'object' || thrown === null) return String(thrown ?? '') || NO_REASON;
  try {
    const { message, errors, code } = thrown as Record<string, unknown>;
    if (typeof message === 'string' && message) return message;
    // Node's error for a host with several addresses has no message of its own.
    if (Array.isArray(errors) && errors.length > 0) return [...new Set(errors.map(messageOf))].join('; ');
    if (thrown instanceof Error) return String(code ?? thrown.name);
    const json = JSON.stringify(thrown);
    return json === '{}' ? NO_REASON : json.slice(0, 1024).toWellFormed();
  } catch {
    return NO_REASON;
  }
}

/** Says where an expected failure happened. Any other error is a bug and passes through as it is. */
export function located(where: string, error: unknown): unknown {
  return error instanceof MidgeError
    ? new MidgeError(error.code, `${where}: ${error.message}`, { cause: error })
    : error;
}

/** Runs `work`, and puts `where` in front of any expected failure. */
export function within<T>(where: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw located(where, error);
  }
}

/** A sentence that points from a mistyped word to the nearest known one, or lists them all. */
export function suggest(typed: string, known: readonly string[]): string {
  const word = typed.slice(0, 64).toLowerCase();
  const gap = (candidate: string): number => distance(word, candidate.toLowerCase());
  const [nearest] = known.toSorted((a, b) => gap(a) - gap(b));
  if (nearest === undefined) return 'There are none.';
  const isClose = gap(nearest) <= Math.max(2, word.length / 3) || word.includes(nearest) || nearest.startsWith(word);
  return isClose ? `Did you mean "${nearest}"?` : `Expected one of: ${known.slice(0, 24).join(', ')}.`;
}

/** JSON writes each byte as a property, which is slow for a large array. */
const shortenBytes = (_: string, part: unknown): unknown => (part instanceof Uint8Array ? part.subarray(0, 16) : part);

/** Outside text, quoted and shortened for an error message. */
export function quote(text: unknown): string {
  const json = withoutLikelySecrets((JSON.stringify(text, shortenBytes) ?? 'nothing').slice(0, 1024));
  return json.length > 80 ? `${json.slice(0, 77).toWellFormed()}...` : json;
}

/** For a value of the wrong type, which is not shown since it may be or hold a secret. */
export function kindOf(value: unknown): string {
  if (typeof value === 'string') return 'text';
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : quote(value);
}
