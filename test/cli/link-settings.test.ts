import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readMail } from '../../cli/settings/sections.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { parseMailSettings } from '../../runtime/platform/node/mail/settings.ts';
import { MqttTransport } from '../../runtime/platform/node/mqtt/transport.ts';
import { serialTransport } from '../../runtime/platform/node/serial/stream-transport.ts';
import { scratch } from '../support/command.ts';

const MAIL = {
  address: 'pi@example.org',
  gateway: 'gateway@example.org',
  smtp: 'smtp://mail.example.org',
  imap: 'imaps://pi:secret@mail.example.org',
};
const mailWith = (changes) => parseMailSettings({ ...MAIL, ...changes }, 'device');

test('an empty mail settings file is called empty', async () => {
  const file = join(scratch(), 'mail.json');
  writeFileSync(file, '\r\n');
  await expect(readMail(file, 'device')).rejects.toThrow(/mail\.json is empty/);
});

test('a mail address serves as a user name, and any password comes through when it is escaped', () => {
  const property = (pass) => {
    const { imap } = mailWith({ imap: `imaps://pi@example.org:${encodeURIComponent(pass)}@mail.example.org/A b` });
    expect(imap).toMatchObject({ host: 'mail.example.org', folder: 'A b', auth: { user: 'pi@example.org', pass } });
  };
  fc.assert(fc.property(fc.string({ minLength: 1, unit: 'grapheme' }), property), { seed: 1 });
});

test.each(['pi:12#ab', 'pi:12/ab', 'pi:ab?cd', 'pi@example.org:12/ab', 'pi:a@b/c'])(
  'the login %s is not taken for a host',
  (login) => {
    expect(() => mailWith({ smtp: `smtps://${login}@mail.example.org` })).toThrow(/%2F, %3F and %23/);
  },
);

test('a login without a password is refused at the start', () => {
  expect(() => mailWith({ smtp: 'smtps://pi@mail.example.org' })).toThrow(/"smtp".*MIDGE_MAIL_PASSWORD/);
  expect(() => mailWith({ imap: 'imaps://mail.example.org' })).toThrow(/"imap".*user name/);
});

// Nothing is started, so no address is ever dialled.
test.each([
  ['tcp://', (address) => serialTransport(address, 'gateway')],
  ['port', (address) => serialTransport(address, 'device')],
  ['mqtts://', (address) => new MqttTransport(address, { gatewayKey: new Uint8Array(32) })],
  ['imaps://', (imap) => mailWith({ imap })],
])('whatever follows %s is read, or refused with a reason', (start, read) => {
  const words = [...'?&=:@/#%[]+ \0é', 'host', '9600', 'baud', 'stations', 'delay', 'prefix', 'plaintext', '1s'];
  const property = (parts) => {
    try {
      read(start + parts.join(''));
    } catch (error) {
      expect(error).toBeInstanceOf(MidgeError);
    }
  };
  fc.assert(fc.property(fc.array(fc.constantFrom(...words), { maxLength: 10 }), property), { seed: 1, numRuns: 3000 });
});
