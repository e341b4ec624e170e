import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { withoutLikelySecrets, withoutSecrets } from './secrets.ts';

test('only the password of an address is masked', () => {
  expect(withoutSecrets('bad "mqtt://pi@example.org:a@b/c@broker:1883" here')).toBe(
    'bad "mqtt://pi@example.org:***@broker:1883" here',
  );
});

test.each([
  'cannot reach http://127.0.0.1:7400/v1/agents/scout@pi-1',
  'smtps://pi-1@mail.example.org:465 refused mail for gateway@example.org',
  '-----BEGIN PUBLIC KEY-----\nMCowBQYDK2Vw',
])('%s is left as it is', (text) => {
  expect(withoutSecrets(text)).toBe(text);
});

test.each(['base64', 'base64url', 'hex'] as const)(
  'of 1,000 random keys in %s, all but one are hidden, even in a path',
  (form) => {
    const keys = Array.from({ length: 1000 }, (_, seed) => createHash('sha256').update(`${seed}`).digest(form));
    const shown = keys.filter((key) => withoutLikelySecrets(`cannot read /etc/midge/${key}`) !== 'cannot read ***');
    expect(shown.length).toBeLessThanOrEqual(1);
  },
);

test.each([
  '/home/pi/Documents/PumpStation2North/fleet-2027-01-04.key',
  '/tmp/midge-test-aB3dE9/.midge/devices/pi-1',
  '/dev/serial/by-id/usb-FTDI_FT232R_USB_UART_A50285BI-if00-port0',
  'zigbee2mqtt/0x00158d0001a2b3c4/availability',
  'the key 3fa9c1d07be24a65 is revoked',
])('%s is not taken for a secret', (text) => expect(withoutLikelySecrets(text)).toBe(text));
