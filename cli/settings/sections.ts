import type { Config } from '../../device/io/config.ts';
import type { BridgeSettings } from '../../gateway/features/bridge/settings.ts';
import { isObject, type ValueObject } from '../../runtime/encoding/value.ts';
import { type MailSettings, parseMailSettings } from '../../runtime/platform/node/mail/settings.ts';
import { addressFrom, type GivenSection, nestedIn, pathFrom, readSection, sectionIn } from './section.ts';

export const MAIL_OPTION = ['--mail <json-file>', 'a mailbox, used while no other link is up'] as const;

export const readMail = (given: GivenSection, role: 'device' | 'gateway'): Promise<MailSettings> =>
  readSection(given, ({ fields, folder }) => parseMailSettings(withAddressesFrom(folder, fields), role));

export const readBridge = (given: GivenSection): Promise<BridgeSettings> =>
  readSection(given, async ({ fields, folder }) => {
    const { parseBridgeSettings } = await import('../../gateway/features/bridge/settings.ts');
    const parts = Object.entries(fields).map(([name, part]) => [
      name,
      isObject(part) ? withAddressesFrom(folder, part) : part,
    ]);
    return parseBridgeSettings(Object.fromEntries(parts), folder);
  });

export const readDrivers = (given: GivenSection, simulate = false): Promise<Config> =>
  readSection(given, async ({ fields, folder }) => {
    const { readConfig } = await import('../../device/io/config.ts');
    const source = { fields, folder, simulate };
    return { ...(await readConfig(source)), source };
  });

/** For the verbs that try a device's drivers out: they take its whole settings file, or a file of the drivers alone. */
export function driversIn(file: string): GivenSection {
  const whole = sectionIn(file);
  const { config } = whole.fields;
  if (isObject(config)) return nestedIn(whole, 'config', config);
  return typeof config === 'string' ? pathFrom(whole.folder, config) : whole;
}

function withAddressesFrom(folder: string, fields: ValueObject): ValueObject {
  const entries = Object.entries(fields).map(([name, value]) => [
    name,
    ['smtp', 'imap', 'url'].includes(name) && typeof value === 'string' ? addressFrom(folder, value) : value,
  ]);
  return Object.fromEntries(entries);
}
