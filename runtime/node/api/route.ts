import * as v from 'valibot';
import { checked } from '../../base/checking.ts';
import type { ErrorCode, MidgeError } from '../../base/errors.ts';
import { fromBase64 } from '../../encoding/bytes.ts';
import type { Action, Caller } from './caller.ts';

export interface Call {
  readonly caller: Caller;
  /** Aborts if the caller goes away. */
  readonly signal: AbortSignal;
  /**
   * Writes what is about to be done to the audit log, and returns the entry's number.
   * @param thread the `replyWith` of a message whose answer says how it ended
   */
  record(action: string, subject: string, thread?: string): number;
  /**
   * Set if the call may be repeated. Returns the id for its next message about a subject: `fresh` on the first
   * attempt, and the same id on a repeat, so that `ask` does not send the message twice.
   */
  idFor?(subject: string, fresh: string): string;
}

export type Method = 'GET' | 'POST' | 'DELETE';

/**
 * One call of an HTTP API, whatever server carries it. Its input is the path's, query's and body's fields together.
 * The API client takes its types from the type arguments, so let a list of routes infer its type: `Route[]` erases them.
 */
export interface Route<M extends Method = Method, Path extends string = string, Input = unknown, Result = unknown> {
  readonly method: M;
  readonly path: Path;
  /** The caller must be allowed one of these, if there are any. */
  readonly needs: readonly Action[];
  readonly schema: v.GenericSchema<Input, unknown>;
  handle(input: unknown, call: Call): Result;
}

/** The routes that a list of features serves, as a union. */
export type RoutesOf<Features extends readonly { open(base: never): unknown }[]> = RoutesIn<
  Awaited<ReturnType<Features[number]['open']>>
>;
type RoutesIn<Parts> = Parts extends { routes(...given: never[]): readonly (infer Each)[] } ? Each : never;

type Fields<Entries extends v.ObjectEntries> = v.StrictObjectSchema<Entries, undefined>;

/** The comment above each use of this, and the type that `handle` returns, go into the OpenAPI description. */
export function route<M extends Method, Path extends string, Entries extends v.ObjectEntries, Result>(
  method: M,
  path: Path,
  needs: Action | readonly Action[],
  fields: Entries,
  handle: (input: v.InferOutput<Fields<Entries>>, call: Call) => Result,
): Route<M, Path, v.InferInput<Fields<Entries>>, Result> {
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
