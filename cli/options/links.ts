import type { Command } from 'commander';
import type { LinkAddress } from '../../runtime/platform/node/links.ts';

/** Adds the options that name links. The list that it returns fills as they are parsed, in the order given. */
export function linkOptions(command: Command): LinkAddress[] {
  const links: LinkAddress[] = [];
  const add =
    (kind: LinkAddress['kind']) =>
    (address: string): LinkAddress[] => {
      links.push({ kind, address });
      return links;
    };
  command
    .option('--serial <path>', 'a serial port or tcp://HOST:PORT, with settings such as ?baud=19200', add('serial'))
    .option('--mqtt <url>', 'an MQTT broker: mqtt://, mqtts:// or wss://', add('mqtt'));
  return links;
}
