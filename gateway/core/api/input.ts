import { MidgeError, quote, within } from '../../../runtime/base/errors.ts';
import { parseJson } from '../../../runtime/encoding/json.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { decodeText } from '../../../runtime/platform/node/files.ts';

/** Reads a body, or a part of one. A key that is given twice is an error, where `JSON.parse` would let the last win. */
export function jsonIn(bytes: Buffer, subject: string): unknown {
  const text = decodeText(bytes, subject);
  return within(subject, () => parseJson(text));
}

/** A path and a query hold only text. */
const textOf = (value: unknown): unknown => (typeof value === 'object' ? value : String(value));

/** The fields of a call's path, query and body together. */
export function inputOf({ params, query, body = {} }: Record<'params' | 'query' | 'body', unknown>): object {
  if (!isObject(body)) throw new MidgeError('bad-input', 'the body must be a JSON object, sent as application/json.');
  const fields = new Map<string, unknown>();
  for (const [key, value] of [params, query, body].flatMap((part) => Object.entries(part as object))) {
    if (fields.has(key) && textOf(fields.get(key)) !== textOf(value))
      throw new MidgeError('bad-input', `${quote(key)} is given twice, with different values.`);
    fields.set(key, value);
  }
  return Object.fromEntries(fields);
}
