import { parseJson } from '../../runtime/encoding/json.ts';
import { isObject } from '../../runtime/encoding/value.ts';
import { MidgeError, quote, within } from '../../runtime/errors.ts';

/** Reads a body, or a part of one. A key that is given twice is an error, where `JSON.parse` would let the last win. */
export function jsonIn(bytes: Uint8Array, subject: string): unknown {
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new MidgeError('bad-input', `${subject} is not JSON in UTF-8.`);
  }
  return within(subject, () => parseJson(text));
}

/** The fields of a call's path, query and body together. */
export function inputOf({ params, query, body = {} }: Record<'params' | 'query' | 'body', unknown>): object {
  if (!isObject(body)) throw new MidgeError('bad-input', 'the body must be a JSON object, sent as application/json.');
  const fields = new Map<string, unknown>();
  for (const [key, value] of [params, query, body].flatMap((part) => Object.entries(part as object))) {
    if (fields.has(key))
      throw new MidgeError('bad-input', `${quote(key)} is given twice, among the path, the query and the body.`);
    fields.set(key, value);
  }
  return Object.fromEntries(fields);
}
