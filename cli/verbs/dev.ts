import type { DevOptions } from '../dev/develop.ts';
import { gatewayDataOption, keyOption, profileOption } from '../options/common.ts';
import type { Verb } from './verb.ts';

export const dev: Verb = (program) =>
  program
    .verb(
      'dev <dir>',
      'rebuild an agent at each save, swap it into a device, and show its log',
      'midge dev counter',
      'midge dev counter --to pi-1 --key fleet.key',
    )
    .option('--to <device>', 'a device of your fleet (default: a simulated one, with a gateway of its own)')
    .addOption(keyOption())
    .option('--as <name>', "the agent's name, if not the app's")
    .option('--config <file>', "a JSON file of overrides for the agent's config")
    .addOption(profileOption('pi'))
    .addOption(gatewayDataOption('the data folder of a gateway on this computer'))
    .remoteOptions()
    .action(async (folder: string, options: DevOptions) => {
      const { develop } = await import('../dev/develop.ts');
      await develop(folder, options);
    });
