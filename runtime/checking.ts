import * as v from 'valibot';
import { MidgeError } from './errors.ts';

/**
 * Reads outside data by a schema, or fails with the first field that is wrong.
 * @param whole what the fields belong to, such as "this call"
 */
export function checked<Schema extends v.GenericSchema>(
  schema: Schema,
  input: unknown,
  whole: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = v.getDotPath(issue);
  const problem =
    issue.expected === 'never'
      ? `is not a field of ${whole}`
      : issue.input === undefined
        ? 'is required'
        : `is wrong: ${issue.message.slice(0, 200).toWellFormed()}`;
  throw new MidgeError('bad-input', `${path === null ? whole : `"${path}"`} ${problem}.`);
}
