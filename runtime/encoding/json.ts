import { MidgeError, within } from '../base/errors.ts';
import { fromBase64, toBase64 } from './bytes.ts';
import { checkJsonText, mayRepeatKeys, mayRound } from './json-faults.ts';
import { formatPath, MAX_DEPTH, setProperty, type Value } from './value.ts';

/** Bytes are `{ "$bytes": "BASE64" }`. Data that has such a lone key of its own gets one more `$`. */
const BYTES_KEY = /^\$+bytes$/;

export function parseJson(text: string): unknown {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    checkJsonText(text);
    throw error;
  }
  if (mayRepeatKeys(text, json) || mayRound(text)) checkJsonText(text);
  return json;
}

/**
 * Turns parsed JSON into a value, refusing what could not be stored or sent unchanged.
 * @param wrappers how many of the outer levels are not the user's data, and so do not count as nesting
 */
export function fromJson(json: unknown, root: string, wrappers = 0): Value {
  const path: (string | number)[] = [];
  const refuse = (problem: string): never => {
    throw new MidgeError('bad-input', `${formatPath(root, path)} ${problem}.`);
  };
  const child = (step: string | number, item: unknown): Value => {
    path.push(step);
    if (typeof step === 'string') convert(step);
    const value = convert(item);
    path.pop();
    return value;
  };
  const convert = (item: unknown): Value => {
    if (typeof item === 'string' && !item.isWellFormed()) refuse('holds half of a surrogate pair');
    if (typeof item === 'number' && !Number.isFinite(item)) refuse('is too large a number');
    if (typeof item !== 'object' || item === null) return item as Value;
    const fields = item as Record<string, unknown>;
    const keys = Array.isArray(item) ? [] : Object.keys(item);
    if (keys.length === 1 && keys[0] === '$bytes') {
      const text = fields.$bytes;
      if (typeof text !== 'string') return refuse('needs base64 text in "$bytes"');
      return within(formatPath(root, path), () => fromBase64(text));
    }
    if (path.length >= MAX_DEPTH + wrappers) refuse(`is nested more than ${MAX_DEPTH} deep`);
    if (Array.isArray(item)) return item.map((element, index) => child(index, element));
    const object: Record<string, Value> = {};
    for (const key of keys) setProperty(object, isEscaped(key, keys) ? key.slice(1) : key, child(key, fields[key]));
    return object;
  };
  return convert(json);
}

/** The inverse of `fromJson`. Parts that need no change are shared with the input. */
export function toJson(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return { $bytes: toBase64(value) };
  if (Array.isArray(value)) return value.map(toJson);
  const fields = value as Record<string, unknown>;
  const keys = Object.keys(fields);
  let changed: Record<string, unknown> | undefined;
  for (const key of keys) {
    const json = toJson(fields[key]);
    if (isEscaped(key, keys)) return { [`$${key}`]: json };
    if (json === fields[key]) continue;
    changed ??= { ...fields };
    setProperty(changed, key, json);
  }
  return changed ?? fields;
}

export function stringifyJson(value: unknown, indent?: number): string {
  return JSON.stringify(toJson(value), undefined, indent);
}

function isEscaped(key: string, keys: readonly string[]): boolean {
  return keys.length === 1 && BYTES_KEY.test(key);
}
