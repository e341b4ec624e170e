import { expect, test } from 'vitest';
import { withoutSecrets } from './secrets.ts';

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
