import { KiB } from '../../runtime/units.ts';
import { Child } from './child.ts';

/* libgpiod's tools, whose options changed between versions 1 and 2. Levels here are electrical: true is high. */

export const BIASES = ['pull-up', 'pull-down', 'disabled'] as const;

export interface Pin {
  readonly chip: string;
  readonly line: number;
  readonly bias?: (typeof BIASES)[number];
}

export interface Tools {
  /** Prints 0 or 1. */
  get(pin: Pin): string[];
  /** Prints 1 for each rising edge, and another digit for each falling one. */
  watch(pin: Pin): string[];
  /** Drives the line until it ends. */
  hold(pin: Pin, isHigh: boolean): string[];
  /** Whether `hold` ends with its input, and so with this process. */
  readonly endsWithInput: boolean;
  /** Whether `hold` prints a line once it has the pin. */
  readonly hasBanner: boolean;
  /** What to send `hold` to have it change the level, and then print a line that ends in "active". */
  readonly change?: (pin: Pin, isHigh: boolean) => string;
}

/** A tool that outlived a crashed device would keep its line busy. */
const TIED = ['setpriv', '--pdeathsig', 'KILL'];

const settingOf = ({ line }: Pin, isHigh: boolean): string => `${line}=${Number(isHigh)}`;

const chosen1 = ({ chip, bias }: Pin): string[] => [
  ...(bias ? [`--bias=${bias === 'disabled' ? 'disable' : bias}`] : []),
  chip,
];

const VERSION_1: Tools = {
  get: (pin) => ['gpioget', ...chosen1(pin), String(pin.line)],
  watch: (pin) => [...TIED, 'gpiomon', '--line-buffered', '--format=%e', ...chosen1(pin), String(pin.line)],
  hold: (pin, isHigh) => ['gpioset', '--mode=wait', ...chosen1(pin), settingOf(pin, isHigh)],
  endsWithInput: true,
  hasBanner: false,
};

const chosen2 = ({ chip, bias }: Pin): string[] => [
  '--consumer=midge',
  ...(bias ? [`--bias=${bias}`] : []),
  `--chip=${chip}`,
];

const VERSION_2: Tools = {
  get: (pin) => ['gpioget', '--numeric', ...chosen2(pin), String(pin.line)],
  watch: (pin) => [...TIED, 'gpiomon', '--format=%e', ...chosen2(pin), String(pin.line)],
  hold: (pin, isHigh) => [...TIED, 'gpioset', '--banner', ...chosen2(pin), settingOf(pin, isHigh)],
  endsWithInput: false,
  hasBanner: true,
};

/** This mode is a choice made when it is compiled. At the end of its input it spins, so it too must be killed. */
const VERSION_2_INTERACTIVE: Tools = {
  ...VERSION_2,
  hold: (pin, isHigh) => [...TIED, 'gpioset', '--banner', '--interactive', ...chosen2(pin), settingOf(pin, isHigh)],
  change: (pin, isHigh) => `set ${settingOf(pin, isHigh)}\nget ${pin.line}\n`,
};

export async function installedTools(): Promise<Tools> {
  const help = await new Child(['gpioset', '--help']).output(16 * KiB).catch((error) => {
    throw new Error(`${error.message}. Install libgpiod's tools with: sudo apt-get install gpiod`);
  });
  if (help.includes('--mode')) return VERSION_1;
  return help.includes('--interactive') ? VERSION_2_INTERACTIVE : VERSION_2;
}
