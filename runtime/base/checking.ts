import * as v from 'valibot';
import { kindOf, refuse } from './errors.ts';
import { withoutLikelySecrets } from './secrets.ts';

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
  return refuse(`${path === null ? whole : `"${path}"`} ${problemOf(issue, whole)}.`);
}

function problemOf({ expected, input, message }: v.GenericIssue, whole: string): string {
  if (expected === 'never') return `is not a field of ${whole}`;
  if (input === undefined) return 'is required';
  if (expected === 'Object') return `must be an object, in { and }, but is ${kindOf(input)}`;
  return `is wrong: ${withoutLikelySecrets(message.slice(0, 1024)).slice(0, 200).toWellFormed()}`;
}
