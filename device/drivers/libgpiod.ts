import { existsSync } from 'node:fs';
import { readdir, readlink } from 'node:fs/promises';
import { messageOf, quote } from '../../runtime/base/errors.ts';
import { KiB } from '../../runtime/base/units.ts';
import { Child } from './child.ts';

/* libgpiod's tools, whose options changed between versions 1 and 2. Levels here are electrical: true is high. */

export const BIASES = ['pull-up', 'pull-down', 'disabled'] as const;

export interface Pin {
  /** It holds nothing that a shell would treat specially. */
  readonly chip: string;
  readonly line: number;
  readonly bias?: (typeof BIASES)[number];
}

export interface Tools {
  /** Prints the level, and again at each edge: 1 for high, and another digit for low. */
  watch(pin: Pin): string[];
  /** Drives the line until it ends. */
  hold(pin: Pin, isHigh: boolean): string[];
  /** Version 1's `hold` ends with its input, and so with this process. Version 2's prints a line once it has the pin. */
  readonly version: 1 | 2;
  /** What to send `hold` to have it change the level, and then print a line that ends in "active". */
  readonly change?: (pin: Pin, isHigh: boolean) => string;
}

/** A tool that outlived a crashed device would keep its line busy. */
const DIES_WITH_PARENT = ['setpriv', '--pdeathsig', 'KILL'];

/** A line cannot be read while it is watched. In one shell, the watch begins as soon after the read as it can. */
const oneThenOther = (read: string[], watch: string[]): string[] => [
  ...DIES_WITH_PARENT,
  'sh',
  '-c',
  `${read.join(' ')} && exec ${watch.join(' ')}`,
];

const settingOf = ({ line }: Pin, isHigh: boolean): string => `${line}=${Number(isHigh)}`;

const chosen1 = ({ chip, bias }: Pin): string[] => [
  ...(bias ? [`--bias=${bias === 'disabled' ? 'disable' : bias}`] : []),
  chip,
];

const VERSION_1: Tools = {
  watch: (pin) =>
    oneThenOther(
      ['gpioget', ...chosen1(pin), String(pin.line)],
      ['gpiomon', '--line-buffered', '--format=%e', ...chosen1(pin), String(pin.line)],
    ),
  hold: (pin, isHigh) => ['gpioset', '--mode=wait', ...chosen1(pin), settingOf(pin, isHigh)],
  version: 1,
};

const chosen2 = ({ chip, bias }: Pin): string[] => [
  '--consumer=midge',
  ...(bias ? [`--bias=${bias}`] : []),
  `--chip=${chip}`,
];

function holding2(...options: string[]): Tools['hold'] {
  return (pin, isHigh) => [...DIES_WITH_PARENT, 'gpioset', ...options, ...chosen2(pin), settingOf(pin, isHigh)];
}

const VERSION_2: Tools = {
  watch: (pin) =>
    oneThenOther(
      ['gpioget', '--numeric', ...chosen2(pin), String(pin.line)],
      ['gpiomon', '--format=%e', ...chosen2(pin), String(pin.line)],
    ),
  hold: holding2('--banner'),
  version: 2,
};

/** Only some builds of gpioset have this mode. It spins at the end of its input, so it too must be killed. */
const VERSION_2_INTERACTIVE: Tools = {
  ...VERSION_2,
  hold: holding2('--banner', '--interactive'),
  change: (pin, isHigh) => `set ${settingOf(pin, isHigh)}\nget ${pin.line}\n`,
};

/** The kernel gives a process this file once it has set the line (drivers/gpio/gpiolib-cdev.c, `linehandle_create`). */
export async function holdsLine({ process: { pid } }: Child): Promise<boolean> {
  const folder = `/proc/${pid}/fd`;
  // Files come and go while it starts, and all go if it fails.
  const files = await readdir(folder).catch(() => []);
  const targets = await Promise.all(files.map((file) => readlink(`${folder}/${file}`).catch(() => '')));
  return targets.some((target) => target.includes('gpio-linehandle'));
}

export async function installedTools(): Promise<Tools> {
  const help = await new Child(['gpioset', '--help']).output(16 * KiB).catch((error) => {
    throw new Error(`${messageOf(error)}. Install libgpiod's tools with: sudo apt-get install gpiod`);
  });
  if (help.includes('--mode')) return VERSION_1;
  return help.includes('--interactive') ? VERSION_2_INTERACTIVE : VERSION_2;
}

/** The chips behind a Raspberry Pi's header. A Pi 5's is `gpiochip4` before kernel 6.6.45, and `gpiochip0` after. */
const HEADER_LABELS = ['pinctrl-rp1', 'pinctrl-bcm2711', 'pinctrl-bcm2835'];

/**
 * The kernel numbers chips as it finds them, so they are best chosen by label.
 * @param wanted a label, a name, a number or a path. The default is a Pi's header, or on another board the first chip.
 */
export async function findChip(wanted: string | undefined): Promise<string> {
  if (wanted && (/^(gpiochip)?\d+$|^\//.test(wanted) || existsSync(`/dev/${wanted}`))) return wanted;
  const listing = await new Child(['gpiodetect']).output(16 * KiB).catch((error) => {
    throw new Error(`${messageOf(error)}. Check that this user is in the group gpio, or give "chip" by its name`);
  });
  const chips = [...listing.matchAll(/^(\w+) \[(.*)\]/gm)].map(([, name = '', label = '']) => ({ name, label }));
  const fitting = chips.filter(({ label }) => (wanted ? label === wanted : HEADER_LABELS.includes(label)));
  const [found, ...others] = fitting.map(({ name }) => name);
  if (others.length > 0) throw new Error(`give "chip" as one of ${[found, ...others].join(', ')}`);
  if (found || !wanted) return found ?? 'gpiochip0';
  const known = chips.map(({ name, label }) => `${name} (${label})`).join(', ');
  throw new Error(`there is no GPIO chip ${quote(wanted)}. There is: ${known || 'none'}`);
}
