import * as v from 'valibot';
import { fromHex } from '../../encoding/bytes.ts';
import { isObject, type ValueObject } from '../../encoding/value.ts';
import { LONGEST_DELAY } from '../../host/timers.ts';

const REMEMBERED_CONTACTS = 1024;
const MINUTES_A_DAY = 1440;

const text = v.pipe(v.string(), v.maxLength(600));
const amount = v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER));
const contacts = v.pipe(v.array(text), v.maxLength(REMEMBERED_CONTACTS));

export const Bytes = v.custom<Uint8Array>((field) => field instanceof Uint8Array);

const Timer = v.object({
  name: text,
  due: amount,
  isGuess: v.boolean(),
  schedule: v.pipe(
    v.object({
      span: v.pipe(amount, v.maxValue(LONGEST_DELAY)),
      repeats: v.boolean(),
      daily: v.optional(v.object({ minutes: v.pipe(amount, v.integer(), v.ltValue(MINUTES_A_DAY)), zone: text })),
    }),
    v.check(({ span, repeats, daily }) => !repeats || span >= 1 || daily !== undefined),
  ),
});

/** All of an agent but its code and its mail. It was packed by another node, so only its shape is known to be right. */
export const AgentSnapshot = v.object({
  app: text,
  version: text,
  bundle: v.pipe(
    Bytes,
    v.check((id) => id.length === 16),
  ),
  tag: text,
  config: v.custom<ValueObject>(isObject),
  stopped: v.boolean(),
  /** In CBOR. */
  state: Bytes,
  /** Places in the state that hold the same object. 0.1.0 ignores them. */
  aliases: v.optional(v.array(v.number())),
  timers: v.array(Timer),
  writers: contacts,
  awaited: contacts,
});

export type AgentSnapshot = v.InferOutput<typeof AgentSnapshot>;

/** The part that a move is known by. */
export const Label = v.pick(AgentSnapshot, ['app', 'version', 'bundle', 'tag', 'stopped']);

export type Label = v.InferOutput<typeof Label>;

/** A snapshot, or a deployment or a status, which give the bundle's id in hex. */
type Labelled = Omit<Label, 'bundle'> & { readonly bundle: Uint8Array | string };

export function labelOf({ app, version, bundle, tag, stopped }: Labelled): Label {
  return { app, version, bundle: typeof bundle === 'string' ? fromHex(bundle) : bundle, tag, stopped };
}
