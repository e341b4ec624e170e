import { quote, refuse, suggest, within } from '../../../runtime/base/errors.ts';
import { object, readFields } from '../../../runtime/encoding/fields.ts';
import type { Value } from '../../../runtime/encoding/value.ts';
import { listOf, number, optional, pattern, type Reader, text } from './settings.ts';

/* The arguments of a call: what the device's file allows, and how they get into a command. */

export type ArgumentRules = Readonly<Record<string, Reader<string | number>>>;

const LONGEST_ARGUMENT = 1024;
const PLACEHOLDER = /\{(\w+)\}/g;

export function argumentRules(value: unknown): ArgumentRules {
  const entries = Object.entries(object(value)).map(([name, rule]) => [name, within(quote(name), () => ruleOf(rule))]);
  return Object.fromEntries(entries);
}

function ruleOf(fields: unknown): Reader<string | number> {
  const rule = readFields(fields, {
    min: optional(number),
    max: optional(number),
    choices: optional(listOf(text)),
    pattern: optional(pattern),
    default: (value) => value,
  });
  const { min, max, choices } = rule;
  const forms = [min ?? max, choices, rule.pattern].filter((form) => form !== undefined);
  if (forms.length !== 1 || (min === undefined) !== (max === undefined))
    refuse('needs "min" and "max", or "choices", or "pattern".');
  const read = choices ? among(choices) : rule.pattern ? fitting(rule.pattern) : between(min as number, max as number);
  if (rule.default !== undefined) within('"default"', () => read(rule.default));
  return (value = rule.default) => read(value);
}

const among =
  (choices: readonly string[]): Reader<string> =>
  (value) =>
    choices.find((choice) => choice === value) ?? refuse(`must be one of ${choices.join(', ')}, not ${quote(value)}.`);

const between =
  (min: number, max: number): Reader<number> =>
  (value) =>
    typeof value === 'number' && value >= min && value <= max
      ? value
      : refuse(`must be a number from ${min} to ${max}, not ${quote(value)}.`);

/** However loose the pattern, text cannot pass for an option, or end a line and begin another command. */
function fitting({ source }: RegExp): Reader<string> {
  const whole = new RegExp(`^(?:${source})$`);
  return (value) => {
    if (typeof value !== 'string' || value.length > LONGEST_ARGUMENT || /^-|\p{Cc}/u.test(value))
      refuse(`must be one line of up to ${LONGEST_ARGUMENT} characters that does not start with "-".`);
    return whole.test(value) ? value : refuse(`${quote(value)} does not fit the pattern ${source}.`);
  };
}

export const checkArguments = (args: Value | undefined, rules: ArgumentRules): Value => readFields(args ?? {}, rules);

/** Puts each value in place of its `{name}`. */
export function filled(template: string, values: unknown): string {
  return template.replace(PLACEHOLDER, (_, name) => String((values as Record<string, unknown>)[name]));
}

export function checkPlaceholders(template: string, known: readonly string[]): void {
  for (const [placeholder, name = ''] of template.matchAll(PLACEHOLDER))
    if (!known.includes(name)) refuse(`nothing fills ${placeholder}. ${suggest(name, known)}`);
}
