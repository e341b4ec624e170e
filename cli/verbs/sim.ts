import type { Outages } from '../../device/sim/simulated-line.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { parseDuration } from '../../runtime/base/units.ts';
import {
  collect,
  duration,
  gatewayDataOption,
  homeFolder,
  joinOption,
  numberFrom,
  parsedBy,
  profileOption,
} from '../options/common.ts';
import { linkOptions } from '../options/links.ts';
import { NO_SCREEN_OPTION, SCREEN_OPTION } from '../running/display.ts';
import type { SimOptions } from '../sim/simulate.ts';
import type { Verb } from './verb.ts';

function parseOutages(text: string): Outages {
  const [up, down, ...rest] = text.split('/').map(parseDuration);
  if (up && down && rest.length === 0) return { up, down };
  refuse('expected the time up and the time down, such as 60s/10s.');
}

export const sim: Verb = (program) => {
  const command = program
    .verb(
      'sim [name]',
      'run simulated devices, which enrol themselves: a palm on a serial line, or a pi on MQTT',
      'midge sim palm-1',
      'midge sim field --count 20 --baud 9600 --delay 200ms --ber 1e-4 --outages 60s/10s --seed 7',
    )
    .addOption(profileOption('palm'))
    .option(...SCREEN_OPTION)
    .option(...NO_SCREEN_OPTION)
    .option(
      '--config <file>',
      "a real device's settings file, with every driver simulated (default: a heated room and a relay)",
    )
    .option('--count <number>', 'run this many, named NAME-1, NAME-2 and so on', numberFrom(1, 1000))
    .option('--baud <number>', 'the speed of the line (default: 19200)', numberFrom(300, 12_000_000))
    .option('--delay <time>', 'its delay each way, such as 200ms', duration)
    .option('--ber <rate>', 'its bit-error rate, such as 1e-4', numberFrom(0, 0.5, false))
    .option(
      '--outages <up/down>',
      'cut it now and then: 60s/10s is up for about 60 s, then down for about 10',
      parsedBy(parseOutages),
    )
    .option('--seed <number>', 'for the errors and outages', numberFrom(0, 2 ** 31), 1)
    .option('--label <key=value>', 'enrol them with this label; may be repeated', collect)
    .addOption(joinOption())
    .option('--data <dir>', 'each device gets a folder in this one', homeFolder('devices'))
    .addOption(gatewayDataOption('the data folder of a gateway on this computer', '--gateway-data <dir>'));
  const links = linkOptions(command.remoteOptions());

  command.action(async (name: string | undefined, options: SimOptions) => {
    const { simulate } = await import('../sim/simulate.ts');
    await simulate(name, links, options);
  });
};
