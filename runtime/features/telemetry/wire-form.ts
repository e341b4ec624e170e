import * as v from 'valibot';
import type { Message } from '../../acl/message.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import { isObject, type Value } from '../../encoding/value.ts';

/*
 * Samples as a message: `{ series: { NAME: [time, value, step, value, ...] }, clock? }`, where each step is the
 * milliseconds since the sample before. `clock` is "guess" if the device had not learnt the time, which it corrects
 * once it has, and "unsure" if nothing can. `params.about` may describe the series. It is not in the content, since
 * a device that runs 0.1.0 corrects only the content that it knows.
 */

const SERIES_NAME = /^\w[\w.-]{0,99}$/;
const MAX_SAMPLES = 10_000;
const LONGEST_TEXT = 200;

/** `null` marks the start of a gap, in which the sensor gave nothing. */
export type SampleValue = number | boolean | string | null;

export interface Batch {
  readonly series: ReadonlyMap<string, readonly (readonly [time: number, value: SampleValue])[]>;
  readonly isTimeUnsure: boolean;
  readonly about: ReadonlyMap<string, About>;
}

const About = v.strictObject({
  unit: v.optional(v.pipe(v.string(), v.maxLength(LONGEST_TEXT))),
  /** The most milliseconds between two samples while the sender is running. */
  holds: v.optional(v.pipe(v.number(), v.finite(), v.minValue(1))),
  /** The sender was not running before the first of these samples. */
  resumes: v.optional(v.boolean()),
});
export type About = v.InferOutput<typeof About>;

const Content = v.strictObject({
  series: v.custom<Record<string, Value[]>>(
    (series) => isObject(series) && Object.values(series).every(Array.isArray),
    'expected a list for each name',
  ),
  clock: v.optional(v.picklist(['guess', 'unsure'])),
});

export const isTelemetry = ({ performative, ontology }: Message): boolean =>
  performative === 'inform' && ontology === 'midge-telemetry';

/** Checks all that it reads, since the message may come from any agent. */
export function batchIn({ content, params }: Message): Batch {
  const { series, clock } = checked(Content, content, 'telemetry');
  const lists = Object.entries(series);
  if (lists.reduce((sum, [, list]) => sum + list.length, 0) > 2 * MAX_SAMPLES)
    throw new MidgeError('too-large', `one message may hold ${MAX_SAMPLES} samples.`);
  const about = checked(v.record(v.string(), About), params?.about ?? {}, "telemetry's params.about");
  return {
    series: new Map(lists.map(([name, list]) => [name, samplesIn(name, list)])),
    isTimeUnsure: !!clock,
    about: new Map(Object.entries(about)),
  };
}

function samplesIn(name: string, list: readonly Value[]): [number, SampleValue][] {
  if (!SERIES_NAME.test(name))
    throw new MidgeError('bad-input', `${quote(name)} cannot name a series. Use up to 100 letters, digits and "._-".`);
  const samples: [number, SampleValue][] = [];
  for (let index = 0, time = 0; index < list.length; index += 2) {
    const [step, value] = [list[index], list[index + 1]];
    if (!Number.isSafeInteger(step) || (index > 0 && Number(step) < 0) || !isSampleValue(value)) {
      throw new MidgeError(
        'bad-input',
        `"${name}" must be pairs of whole milliseconds and a number, true, false, null or up to ${LONGEST_TEXT} characters.`,
      );
    }
    time += step as number;
    samples.push([time, value]);
  }
  return samples;
}

const isSampleValue = (value: Value | undefined): value is SampleValue =>
  typeof value === 'string' ? value.length <= LONGEST_TEXT : value === null || /^(number|boolean)$/.test(typeof value);

/** The same samples, now that their device knows by how much its clock was out. Nothing, if they were no guess. */
export function withGuessesShifted(message: Message, shift: number): Message | undefined {
  const content = isTelemetry(message) ? v.safeParse(Content, message.content) : undefined;
  if (!content?.success || content.output.clock !== 'guess') return undefined;
  const shifted = Object.entries(content.output.series).map(([name, list]) => [
    name,
    list.map((item, index) => (index === 0 && typeof item === 'number' ? Math.round(item + shift) : item)),
  ]);
  return { ...message, content: { series: Object.fromEntries(shifted) } };
}
