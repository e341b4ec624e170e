import { type Command, Option } from 'commander';
import { kindOf, messageOf, quote, refuse, suggest } from '../../runtime/base/errors.ts';
import { isObject, type Value } from '../../runtime/encoding/value.ts';
import { addressFrom, nestedIn, pathFrom, type Section, sectionIn } from './section.ts';

/*
 * A daemon's command-line options define all of its settings. Each may also be given in the environment or in a settings file, and goes
 * through the same parser. A flag wins over the environment, and that over the file.
 */

const NAMES_A_PATH = /<(file|json-file|dir)>/;
/** The settings file may hold such a file's object in place of its name. */
const NAMES_A_SECTION = /<json-file>/;

export const logFormatOption = (): Option =>
  new Option('--log-format <name>', 'json gives one object a line').choices(['text', 'json']).default('text');

export function withSettings(command: Command): Command {
  const variableOf = (name: string): string => `MIDGE_${command.name()}_${name}`.toUpperCase().replaceAll('-', '_');
  return command
    .option('--settings <file>', 'a JSON file of these options, such as { "data": "/var/lib/midge" }')
    .addHelpText(
      'after',
      `\nIn the settings file, an object can take the place of each <json-file>.\nEach option can also be a variable, such as ${variableOf('log-format')}.`,
    )
    .hook('preAction', () => {
      const options = command.options.filter((option) => !option.negate);
      for (const option of options) applyVariable(command, option, variableOf(option.name()));
      const file: string | undefined = command.getOptionValue('settings');
      if (file !== undefined) applyFile(command, options, sectionIn(file));
    });
}

function applyVariable(command: Command, option: Option, variable: string): void {
  const text = process.env[variable];
  if (!text || sourceOf(command, option) === 'cli') return;
  const value = text === 'true' || text === 'false' ? text === 'true' : text;
  command.setOptionValueWithSource(option.attributeName(), parse(command, option, value, '.', variable), 'env');
}

function applyFile(command: Command, options: readonly Option[], file: Section): void {
  const byName = new Map(options.map((option) => [option.name(), option]));
  byName.delete('settings');
  for (const [name, value = null] of Object.entries(file.fields)) {
    const option =
      byName.get(name) ?? refuse(`${file.label}: unknown setting ${quote(name)}. ${suggest(name, [...byName.keys()])}`);
    if (['cli', 'env'].includes(sourceOf(command, option))) continue;
    const label = `${file.label}: "${name}"`;
    // A list stands for the option given several times. An empty one would mean the default, which may be "all".
    const items = [value].flat();
    if (items.length === 0) refuseEmpty(label);
    for (const [index, item] of items.entries()) {
      const isSection = isObject(item) && NAMES_A_SECTION.test(option.flags);
      const parsed = isSection ? nestedIn(file, name, item) : parse(command, option, item, file.folder, label);
      if (index > 0 && !Array.isArray(parsed)) refuse(`${label}: expected one value, but got a list.`);
      command.setOptionValueWithSource(option.attributeName(), parsed, 'config');
    }
  }
}

const sourceOf = (command: Command, option: Option): string =>
  command.getOptionValueSource(option.attributeName()) ?? 'default';

const refuseEmpty = (label: string): never => refuse(`${label} is empty. Give it a value, or leave it out.`);

/** @param folder what paths are relative to */
function parse(command: Command, option: Option, value: Value, folder: string, label: string): unknown {
  const hasOpposite = command.options.some((other) => other.name() === `no-${option.name()}`);
  if (value === false && hasOpposite) return false;
  if (typeof value === 'boolean' && !option.required) return value || undefined;
  if ((typeof value !== 'string' && typeof value !== 'number') || option.isBoolean())
    refuse(`${label}: expected ${expectedBy(option)}, but got ${kindOf(value)}.`);
  const text = `${value}`.trim();
  if (text === '') refuseEmpty(label);
  const anchored = NAMES_A_PATH.test(option.flags)
    ? pathFrom(folder, text)
    : option.name() === 'mqtt'
      ? addressFrom(folder, text)
      : text;
  try {
    return option.parseArg ? option.parseArg(anchored, command.getOptionValue(option.attributeName())) : anchored;
  } catch (error) {
    refuse(`${label}: ${messageOf(error)}`);
  }
}

function expectedBy({ flags, required }: Option): string {
  if (NAMES_A_SECTION.test(flags)) return "an object, or a file's name";
  return required ? 'text or a number' : 'true or false, without quotes';
}
