import { resolve } from 'node:path';
import { refuse } from '../../runtime/base/errors.ts';
import { formatSize, parseSize } from '../../runtime/base/units.ts';
import { object } from '../../runtime/encoding/fields.ts';
import { Child } from './child.ts';
import { type ArgumentRules, checkPlaceholders, filled } from './kit/arguments.ts';
import { type Driver, type Place, role } from './kit/driver.ts';
import { LARGEST_RESULT } from './kit/plain-data.ts';
import { listOf, orElse, text } from './kit/settings.ts';
import { type Parsing, parsing, simulatedOfType, valueIn } from './text-values.ts';

interface Settings extends Parsing {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly maxOutput: number;
  readonly args?: ArgumentRules;
}

const SETTINGS = {
  command: listOf(text),
  env: orElse({}, (value) =>
    Object.fromEntries(Object.entries(object(value)).map(([name, content]) => [name, text(content)])),
  ),
  maxOutput: orElse('16KiB', (value) =>
    parseSize(value) <= LARGEST_RESULT ? parseSize(value) : refuse(`must be at most ${formatSize(LARGEST_RESULT)}.`),
  ),
};

/** One fixed program, run with no shell. An agent can only fill in the arguments that the file allows. */
export const program: Driver = {
  input: role<Settings>({
    settings: { ...SETTINGS, ...parsing('number') },
    defaults: { every: '30s' },
    open: (settings, place) => ({ read: (signal) => run(settings.command, settings, place, signal) }),
    simulate: simulatedOfType,
  }),
  call: role<Settings>({
    settings: { ...SETTINGS, ...parsing('text') },
    defaults: { args: {}, timeout: '10s' },
    check({ command: [name = '', ...words], args = {} }) {
      if (name.includes('{')) refuse('"command": the program itself must be fixed.');
      for (const word of words) checkPlaceholders(word, Object.keys(args));
    },
    open: (settings, place) => ({
      call(args, signal) {
        const command = settings.command.map((word) => filled(word, args));
        return run(command, settings, place, signal);
      },
    }),
    simulate: simulatedOfType,
  }),
};

async function run(
  [name = '', ...words]: readonly string[],
  settings: Settings,
  { folder }: Place,
  signal: AbortSignal,
): Promise<unknown> {
  // The device's own environment may hold its join token and its passwords.
  const { PATH, HOME, LANG } = process.env;
  const env = { PATH, HOME, LANG, ...settings.env };
  const child = new Child([name.includes('/') ? resolve(folder, name) : name, ...words], { cwd: folder, env });
  return valueIn(await child.output(settings.maxOutput, signal), settings);
}
