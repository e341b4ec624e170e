import { dirname, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Value } from '../runtime/encoding/value.ts';
import { MidgeError, messageOf, quote, suggest } from '../runtime/errors.ts';
import { readJsonObject } from '../runtime/nodejs/json-file.ts';

/*
 * A daemon's options are its one schema. Each may also be given in the environment or in a settings file, and goes
 * through the same parser. A flag wins over the environment, and that over the file.
 */

const NAMES_A_PATH = /[<[](file|dir)[>\]]/;

interface Source {
  readonly kind: 'env' | 'config';
  /** For an error message. */
  readonly label: string;
  /** What paths are relative to. */
  readonly folder: string;
}

export const logFormatOption = (): Option =>
  new Option('--log-format <name>', 'json gives one object a line').choices(['text', 'json']).default('text');

export function withSettings(command: Command): Command {
  const variableOf = (name: string): string => `MIDGE_${command.name()}_${name}`.toUpperCase().replaceAll('-', '_');
  return command
    .option('--settings <file>', 'a JSON file of these options, such as { "data": "/var/lib/midge" }')
    .addHelpText('after', `\nEach option can also be a variable, such as ${variableOf('log-format')}.`)
    .hook('preAction', () => {
      const options = command.options.filter((option) => !option.negate);
      for (const option of options) {
        const label = variableOf(option.name());
        const text = process.env[label];
        const value = text === 'true' || text === 'false' ? text === 'true' : text;
        if (value !== undefined && value !== '') apply(command, option, value, { kind: 'env', label, folder: '.' });
      }
      const file: string | undefined = command.getOptionValue('settings');
      if (file !== undefined) applyFile(command, options, file);
    });
}

function applyFile(command: Command, options: readonly Option[], file: string): void {
  const byName = new Map(options.map((option) => [option.name(), option]));
  byName.delete('settings');
  for (const [name, value = null] of Object.entries(readJsonObject(file))) {
    const option = byName.get(name);
    if (!option)
      throw new MidgeError(
        'bad-input',
        `${file}: unknown setting ${quote(name)}. ${suggest(name, [...byName.keys()])}`,
      );
    apply(command, option, value, { kind: 'config', label: `${file}: "${name}"`, folder: dirname(file) });
  }
}

/** A list stands for the option given several times. */
function apply(command: Command, option: Option, value: Value, { kind, label, folder }: Source): void {
  const key = option.attributeName();
  if (['cli', 'env'].includes(command.getOptionValueSource(key) ?? '')) return;
  try {
    for (const item of [value].flat())
      command.setOptionValueWithSource(key, parse(command, option, item, folder), kind);
  } catch (error) {
    throw new MidgeError('bad-input', `${label}: ${messageOf(error)}`);
  }
}

function parse(command: Command, option: Option, value: Value, folder: string): unknown {
  const hasOpposite = command.options.some((other) => other.name() === `no-${option.name()}`);
  if (value === false && hasOpposite) return false;
  if (typeof value === 'boolean' && !option.required) return value || undefined;
  if ((typeof value !== 'string' && typeof value !== 'number') || option.isBoolean()) {
    throw new Error(`expected ${option.required ? 'text or a number' : 'true or false'}, but got ${quote(value)}.`);
  }
  const text = NAMES_A_PATH.test(option.flags) ? resolve(folder, `${value}`) : `${value}`;
  return option.parseArg ? option.parseArg(text, command.getOptionValue(option.attributeName())) : text;
}
