import { quote, refuse } from '../../../runtime/base/errors.ts';
import type { Value } from '../../../runtime/encoding/value.ts';
import { argumentRules } from './arguments.ts';
import type { Role } from './driver.ts';
import { duration, flag, listOf, number, optional, orElse, type Read, type Reader, text } from './settings.ts';

/* The settings that every input, output and call has, whatever its driver. */

const anything = (value: unknown): Value | undefined => value as Value | undefined;
const choice: Reader<string | number> = (value) => (typeof value === 'number' ? value : text(value));
const orNever: Reader<number | undefined> = (value) => (value === 'never' ? undefined : duration(10)(value));

const COMMON = { driver: text, simulate: flag, timeout: orElse('5s', duration(10, 3_600_000)) };

const QUANTITY = {
  unit: optional(text),
  min: optional(number),
  max: optional(number),
  scale: optional(number),
  offset: optional(number),
  activeLow: flag,
};

export const SHARED_SETTINGS = {
  input: {
    ...COMMON,
    ...QUANTITY,
    every: orElse('5s', duration(10)),
    stale: optional(orNever),
    debounce: orElse('0ms', duration(0, 3_600_000)),
    example: anything,
  },
  output: {
    ...COMMON,
    ...QUANTITY,
    choices: optional(listOf(choice)),
    safe: anything,
    maxOn: optional(duration(10)),
    rest: optional(duration(10)),
  },
  call: { ...COMMON, args: optional(argumentRules), example: anything },
};

export type Quantity = Read<typeof QUANTITY>;
export type Range = Partial<Pick<Quantity, 'min' | 'max'>>;
export type InputSettings = Read<typeof SHARED_SETTINGS.input>;
export type OutputSettings = Read<typeof SHARED_SETTINGS.output> & { readonly safe: Value };
export type CallSettings = Read<typeof SHARED_SETTINGS.call>;

export const isNumeric = ({ min, max, scale, offset }: Quantity): boolean =>
  (min ?? max ?? scale ?? offset) !== undefined;

export function isInRange(amount: number, { min = -Infinity, max = Infinity }: Range): boolean {
  return amount >= min && amount <= max;
}

export function formatRange({ min, max }: Range): string {
  if (min === undefined) return max === undefined ? 'a number' : `a number up to ${max}`;
  return `a number from ${min}${max === undefined ? '' : ` to ${max}`}`;
}

/** Drops the noise that binary fractions leave, as in 21.437000000000001. */
export const tidy = (amount: number): number => (Number.isInteger(amount) ? amount : Number(amount.toPrecision(14)));

/** From the driver's terms to the agent's for an input, and the other way for an output. */
export function converted(value: Value, { scale, offset, activeLow }: Quantity): Value {
  if (typeof value === 'boolean') return value !== activeLow;
  if (typeof value !== 'number' || (scale ?? offset) === undefined) return value;
  return tidy(value * (scale ?? 1) + (offset ?? 0));
}

/** Describes the values that an output takes, or returns undefined if this is one of them. */
export function misfitOf(value: Value, settings: Omit<OutputSettings, 'safe'>): string | undefined {
  const { choices } = settings;
  if (choices) return choices.includes(value as string) ? undefined : `one of ${choices.map(quote).join(', ')}`;
  if (!isNumeric(settings)) return typeof value === 'boolean' ? undefined : 'true or false';
  return typeof value === 'number' && isInRange(value, settings) ? undefined : formatRange(settings);
}

export function checkQuantity(settings: Quantity): void {
  const { min = -Infinity, max = Infinity, activeLow } = settings;
  if (min > max) refuse(`"min" is ${min}, which is more than "max".`);
  if (activeLow && isNumeric(settings))
    refuse('"activeLow" is for true and false. Invert a number with "scale" and "offset".');
}

/** Gives the settings with a safe value, once they are known to make sense together. */
export function checkOutput(settings: Read<typeof SHARED_SETTINGS.output>, { takes }: Role): OutputSettings {
  const { min, max, choices, maxOn, rest, activeLow } = settings;
  const isSwitch = !choices && !isNumeric(settings);
  if (isNumeric(settings) && (choices || min === undefined || max === undefined))
    refuse('an output that takes numbers needs both "min" and "max", and no "choices".');
  if (choices && (takes || activeLow)) refuse(`"choices" does not go with ${takes ? 'this driver' : '"activeLow"'}.`);
  if (takes === 'switch' && !isSwitch) refuse('this driver takes only true and false. Leave the range out.');
  const ends = [min ?? 0, max ?? 0].map((end) => Number(converted(end, settings)));
  if (takes === 'fraction' && !ends.every((end) => isInRange(end, { min: 0, max: 1 })))
    refuse('this driver takes from 0 to 1. For another range give "scale" too, such as 0.01 for 0 to 100.');
  if (rest !== undefined && maxOn === undefined) refuse('"rest" follows "maxOn", which is not given.');
  // The default is false or zero. A valve that must fail open has to give "safe".
  const safe = settings.safe === undefined ? (isSwitch ? false : 0) : settings.safe;
  const misfit = misfitOf(safe, settings);
  if (misfit) refuse(`"safe" must be given as ${misfit}.`);
  return { ...settings, safe };
}
