import * as v from 'valibot';
import { checked } from '../base/checking.ts';
import type { ErrorCode, MidgeError } from '../base/errors.ts';
import { fromBase64 } from '../encoding/bytes.ts';
import type { Action, Caller } from './caller.ts';

export interface Call {
  readonly caller: Caller;
  /** Aborts if the caller goes away. */
  readonly signal: AbortSignal;
  /**
   * Puts what is about to be done in the audit log, and gives the entry's number.
   * @param thread the `replyWith` of a message whose answer says how it ended
   */
  record(action: string, subject: string, thread?: string): number;
  /**
   * Set if the call may be repeated. Gives the id for its next message about a subject: the fresh one, or that of an
   * earlier attempt, which `ask` then does not send again.
   */
  idFor?(subject: string, fresh: string): string;
}

/** One call of an HTTP API, whatever server carries it. Its input is the path's, query's and body's fields together. */
export interface Route {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  /** The caller must be allowed one of these, if there are any. */
  readonly needs: readonly Action[];
  readonly schema: v.GenericSchema;
  handle(input: unknown, call: Call): unknown;
}

/** The comment above each use of this, and the type that `handle` returns, go into the OpenAPI description. */
export function route<Entries extends v.ObjectEntries>(
  method: Route['method'],
  path: string,
  needs: Action | readonly Action[],
  fields: Entries,
  handle: (input: v.InferOutput<v.StrictObjectSchema<Entries, undefined>>, call: Call) => unknown,
): Route {
  const schema = v.strictObject(fields);
  return {
    method,
    path,
    needs: [needs].flat(),
    schema,
    handle: (input, call) => handle(checked(schema, input, 'this call'), call),
  };
}

const YEAR = 366 * 86_400_000;

/** A whole number, which in a query comes as text. */
export const count = (most = Number.MAX_SAFE_INTEGER) =>
  v.pipe(
    v.union([v.number(), v.pipe(v.string(), v.digits(), v.transform(Number))]),
    v.integer(),
    v.minValue(0),
    v.maxValue(most),
  );
export const milliseconds = count(YEAR);
export const base64 = v.pipe(v.string(), v.transform(fromBase64));

const STATUS_CODES: Partial<Record<ErrorCode, number>> = {
  conflict: 409,
  denied: 403,
  'not-found': 404,
  quota: 429,
  storage: 507,
  'too-large': 413,
  unreachable: 504,
};

export const httpStatusOf = ({ code }: MidgeError): number => STATUS_CODES[code] ?? 400;
