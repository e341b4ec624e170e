import { fromJson, parseJson } from '../runtime/encoding/json.ts';
import { isObject, type ValueObject } from '../runtime/encoding/value.ts';
import { MidgeError, within } from '../runtime/errors.ts';
import { readText } from '../runtime/nodejs/files.ts';
import { MiB } from '../runtime/units.ts';

/** Reads a file that a person wrote, such as `agent.json`. */
export function readJsonObject(path: string): ValueObject {
  const text = readText(path, MiB);
  const value = within(path, () => fromJson(parseWithLine(text), 'the file'));
  if (isObject(value)) return value;
  throw new MidgeError('bad-input', `${path}: expected a JSON object, in { and }.`);
}

/** V8 gives an offset, and people count lines. */
export function parseWithLine(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    const lineAt = (_: string, offset: string): string =>
      ` on line ${text.slice(0, Number(offset)).split('\n').length}`;
    const message = (error as Error).message
      .replace(/(?: in JSON)? at position (\d+)(?: \(line.*\))?/, lineAt)
      .replace(/\s+/g, ' ');
    throw new MidgeError('bad-input', `${message} JSON allows no comments, single quotes or trailing commas.`);
  }
}
