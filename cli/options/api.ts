import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Command, Option } from 'commander';

export const homeFolder = (name: string): string => join(homedir(), '.midge', name);

export const gatewayDataOption = (description: string, flags = '--data <dir>'): Option =>
  new Option(flags, description).env('MIDGE_DATA').default(homeFolder('gateway'), '~/.midge/gateway');

export function withRemoteOptions(command: Command): Command {
  return command
    .addOption(new Option('--gateway <url>', 'the address of a gateway elsewhere').env('MIDGE_GATEWAY'))
    .addOption(new Option('--token <token>', "that gateway's API token").env('MIDGE_TOKEN'));
}

/** Adds the options of every verb that calls a running node. */
export function withApiOptions(command: Command, whose = 'gateway'): Command {
  return withRemoteOptions(
    command.addOption(gatewayDataOption(`the data folder of a ${whose} on this computer`)),
  ).option('--json', 'print JSON');
}
