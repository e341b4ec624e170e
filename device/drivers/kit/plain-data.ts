import { messageOf } from '../../../runtime/base/errors.ts';
import { withoutSecrets } from '../../../runtime/base/secrets.ts';
import { formatSize, MiB } from '../../../runtime/base/units.ts';
import { fromJson, stringifyJson, toJson } from '../../../runtime/encoding/json.ts';
import type { Value } from '../../../runtime/encoding/value.ts';

/** The most that a call may return, in bytes. */
export const LARGEST_RESULT = MiB;
const LONGEST_PROBLEM = 300;

/** A copy of what a driver gave, if it is something that an agent can be handed. */
export function plainData(raw: unknown, limit: number): Value {
  if (typeof raw === 'boolean' || Number.isFinite(raw)) return raw as Value;
  if (typeof raw === 'number' || raw === undefined) throw new Error(`it gave ${raw}`);
  // JSON would turn a NaN inside into null, and this refuses it.
  const text = stringifyJson(fromJson(toJson(raw), 'its value'));
  if (text.length > limit) throw new Error(`it gave more than ${formatSize(limit)}`);
  return fromJson(JSON.parse(text), 'its value');
}

/** Whatever a driver threw, as a clause that fits in any message. */
export function problemOf(error: unknown): string {
  // `fetch` says only "fetch failed", and has the reason in its cause.
  const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
  const message = messageOf(error);
  const text = withoutSecrets(message.includes(cause) ? message : `${message}: ${cause}`);
  return text.trim().slice(0, LONGEST_PROBLEM).replace(/\s+/g, ' ').replace(/\.$/, '').toWellFormed();
}
