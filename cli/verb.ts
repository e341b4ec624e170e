import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../runtime/errors.ts';
import { DEVICE_PROFILES } from '../runtime/profiles.ts';

/** Adds one verb to the program. Its action imports what it needs, so that the other verbs start fast. */
export type Verb = (program: Command) => void;

export function verb(parent: Command, name: string, summary: string, ...examples: string[]): Command {
  const heading = examples.length > 1 ? 'Examples' : 'Example';
  return parent
    .command(name)
    .description(summary)
    .addHelpText('after', `\n${heading}:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

/** For an option that may be given many times. */
export const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

/** Has commander name the option when `parse` refuses its value. */
export function parsedBy<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

export function numberFrom(least: number, most: number, isWhole = true): (text: string) => number {
  return (text) => {
    const number = text.trim() === '' ? Number.NaN : Number(text);
    if (number >= least && number <= most && (!isWhole || Number.isInteger(number))) return number;
    throw new InvalidArgumentError(`expected a ${isWhole ? 'whole ' : ''}number from ${least} to ${most}.`);
  };
}

export type ProfileChoice = keyof typeof DEVICE_PROFILES;

export const profileOption = (fallback: ProfileChoice): Option =>
  new Option('--profile <name>', 'whose limits apply').choices(Object.keys(DEVICE_PROFILES)).default(fallback);
