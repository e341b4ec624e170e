import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Site } from '../support/site.ts';

test('a running gateway is backed up, and restored elsewhere with its devices, queues and tokens', async () => {
  const site = new Site();
  const first = await site.gateway();
  const device = await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt);
  await site.deploy('pi-1');
  await device.kill('SIGTERM');
  await site.say('send', 'probe@pi-1', 'note', '{"number":7}', '--no-wait', '--expires', 'never');
  await site.say('backup', 'a.backup');
  await site.refuses(/already exists/, 'backup', 'a.backup');
  await site.refuses(/is not empty/, 'restore', 'a.backup');
  await first.kill();

  writeFileSync(site.path('short.backup'), readFileSync(site.path('a.backup')).subarray(0, -9));
  await site.refuses(/not a whole backup/, 'restore', 'short.backup', '--data', 'new');
  expect([existsSync(site.path('new')), statSync(site.path('a.backup')).mode & 0o777]).toEqual([false, 0o600]);
  await site.say('restore', 'a.backup', '--data', 'new', '--confirm');
  await site.gateway('--data', 'new');
  await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt);
  const token = readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim();
  expect(await site.say('send', 'probe@pi-1', 'get', '--gateway', site.addresses.url, '--token', token)).toBe('[7]');
});

test("a restored gateway has a new owner's token, and shows what it will let in once that is confirmed", async () => {
  const site = new Site();
  const first = await site.gateway();
  const device = await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt);
  const ci = await site.say('token', 'create', 'ci', '--allow', 'read');
  const owners = readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim();
  await site.say('backup', 'a.backup');
  await Promise.all([first.kill(), device.kill()]);

  expect(await site.say('restore', 'a.backup', '--data', 'new')).toContain('midge restore --data new');
  await site.gateway('--data', 'new');
  const listWith = (token) => ['ls', '--gateway', site.addresses.url, '--token', token];
  await site.refuses(/wrong, expired or revoked/, ...listWith(owners));
  await site.refuses(/until its owner confirms/, ...listWith(ci));
  expect(await site.say('restore', '--data', 'new')).toMatch(/^pi-1 .*^ci +read.*midge restore --confirm/ms);
  await site.say('restore', '--confirm', '--data', 'new');
  await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt);
  expect(await site.say(...listWith(ci))).toContain('online');
});

test('health needs no token; metrics do', async () => {
  const site = new Site();
  await site.gateway();
  await site.token('pi-1');
  const authorization = `Bearer ${await site.say('token', 'create', 'scraper', '--allow', 'read')}`;
  const get = (path, headers = { authorization }) => fetch(site.addresses.url + path, { headers });
  expect([
    await (await get('/healthz', {})).json(),
    (await get('/v1/metrics', {})).status,
    (await get('/v1/backup')).status,
  ]).toEqual([{ status: 'ok' }, 401, 403]);
  expect(await (await get('/v1/metrics')).text()).toMatch(
    /^midge_devices\{state="invited"\} 1$[\s\S]*^process_resident_memory_bytes \d+/m,
  );
});
