import * as v from 'valibot';
import { type ErrorCode, MidgeError } from '../errors.ts';
import type { Node } from './node.ts';
import { ask, draftFromJson, expiring } from './operator.ts';

/** One call of an HTTP API, whatever server carries it. Its input is the path's, query's and body's fields together. */
export interface Route {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  handle(input: unknown, signal: AbortSignal): unknown;
}

export function route<Entries extends v.ObjectEntries>(
  method: Route['method'],
  path: string,
  fields: Entries,
  handle: (input: v.InferOutput<v.StrictObjectSchema<Entries, undefined>>, signal: AbortSignal) => unknown,
): Route {
  const schema = v.strictObject(fields);
  return {
    method,
    path,
    handle(input, signal) {
      const result = v.safeParse(schema, input, { abortEarly: true });
      if (result.success) return handle(result.output, signal);
      const [issue] = result.issues;
      const problem =
        issue.expected === 'never'
          ? 'is not a field of this call'
          : issue.input === undefined
            ? 'is required'
            : `is wrong: ${issue.message.slice(0, 200)}`;
      throw new MidgeError('bad-input', `"${v.getDotPath(issue)}" ${problem}.`);
    },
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

/** What an operator can do at any node. */
export function operatorRoutes(node: Node): Route[] {
  return [
    route(
      'POST',
      '/v1/messages',
      { message: v.unknown(), wait: v.optional(milliseconds, 0), expires: v.optional(milliseconds) },
      ({ message, wait, expires }, signal) =>
        ask(node, expiring(node, draftFromJson(node, message), expires), { wait, signal }),
    ),
    route('GET', '/v1/outbox', {}, () => node.deliveries.list()),
    route(
      'GET',
      '/v1/inbox',
      { after: v.optional(count(), 0), limit: v.optional(count(1000), 100), wait: v.optional(milliseconds, 0) },
      async ({ after, limit, wait }, signal) => {
        await node.desk.untilAfter(after, wait, signal);
        return node.desk.read(after, limit);
      },
    ),
  ];
}
