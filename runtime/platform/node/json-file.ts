import { refuse, within } from '../../base/errors.ts';
import { MiB } from '../../base/units.ts';
import { fromJson, parseJson } from '../../encoding/json.ts';
import { isObject, type ValueObject } from '../../encoding/value.ts';
import { readText } from './files.ts';

/** Reads a file that a person wrote, such as `agent.json`. */
export function readJsonObject(path: string): ValueObject {
  const text = readText(path, MiB);
  if (text.trim() === '') refuse(`${path} is empty. It needs a JSON object, in { and }.`);
  const value = within(path, () => fromJson(parseJson(text), 'the file'));
  if (isObject(value)) return value;
  return refuse(`${path}: expected a JSON object, in { and }.`);
}
