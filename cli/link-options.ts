import { dirname } from 'node:path';
import type { Command } from 'commander';
import type { BridgeSettings } from '../gateway/bridge/settings.ts';
import { within } from '../runtime/errors.ts';
import { readJsonObject } from '../runtime/nodejs/json-file.ts';
import type { LinkAddress } from '../runtime/nodejs/links.ts';
import { type MailSettings, parseMailSettings } from '../runtime/nodejs/mail-settings.ts';

/** Adds the options that name links. The list that it returns fills as they are parsed, in the order given. */
export function linkOptions(command: Command): LinkAddress[] {
  const links: LinkAddress[] = [];
  const add = (kind: LinkAddress['kind']) => (address: string) => links.push({ kind, address });
  command
    .option('--serial <path>', 'a serial port or tcp://HOST:PORT, with settings such as ?baud=19200', add('serial'))
    .option('--mqtt <url>', 'an MQTT broker: mqtt://, mqtts:// or wss://', add('mqtt'));
  return links;
}

export const MAIL_OPTION = [
  '--mail <file>',
  'a JSON file that names a mailbox, used while no other link is up',
] as const;

export function readMailSettings(file: string | undefined, role: 'device' | 'gateway'): MailSettings | undefined {
  if (file === undefined) return undefined;
  const fields = readJsonObject(file);
  return within(file, () => parseMailSettings(fields, role));
}

export async function readBridgeSettings(file: string | undefined): Promise<BridgeSettings | undefined> {
  if (file === undefined) return undefined;
  const fields = readJsonObject(file);
  const { parseBridgeSettings } = await import('../gateway/bridge/settings.ts');
  return within(file, () => parseBridgeSettings(fields, dirname(file)));
}
