import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { Site } from '../support/site.ts';

test('SIGTERM stops a gateway while a phone is connected', async () => {
  const site = new Site();
  const gateway = await site.gateway();
  const phone = new WebSocket(`${site.addresses.url.replace('http', 'ws')}/phone/link`);
  await once(phone, 'open');
  const heartbeat = setInterval(() => phone.send(''), 1000);
  expect((await gateway.kill('SIGTERM').finally(() => clearInterval(heartbeat))).code).toBe(0);
});

test('a call may name JSON and have no body, and an integer is never rounded', async () => {
  const site = new Site();
  await site.gateway();
  await site.token('pi-1');
  const token = readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim();
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const call = (method, path, body) => fetch(`${site.addresses.url}/v1/${path}`, { method, headers, body });
  expect((await call('DELETE', 'devices/pi-1')).status).toBe(200);
  expect(await site.statusOf('pi-1')).toBeUndefined();

  const message = '{"performative":"inform","receivers":["ops@gateway"],"content":9007199254740993}';
  const refusal = await call('POST', 'messages', `{"message":${message}}`);
  expect([refusal.status, (await refusal.json()).message]).toEqual([400, expect.stringContaining('would be rounded')]);
  await site.refuses(/would be rounded/, 'send', 'ops@gateway', 'note', '{"id":9007199254740993}');
});
