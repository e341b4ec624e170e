import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { lockFolder } from '../../runtime/platform/node/lmdb/folder.ts';
import { Site } from '../support/site.ts';

const FILE = '.midge/devices/pi-1/midge.mdb';

async function fleet() {
  const site = new Site();
  const outputs = { relay: { driver: 'file', path: 'relay' } };
  writeFileSync(site.path('io.json'), JSON.stringify({ outputs }));
  writeFileSync(site.path('relay'), '0\n');
  const gateway = await site.gateway();
  const boot = () => site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt, '--config', 'io.json');
  const alerts = async () => (await site.api.get('alerts')).map(({ text }) => text).join('\n');
  /** Flips a bit in every copy of some text, since only one of them is in use. */
  const flipIn = (path, text) => {
    const file = readFileSync(site.path(path));
    expect(file.includes(text)).toBe(true);
    for (let at = file.indexOf(text); at >= 0; at = file.indexOf(text)) file[at + text.length - 1] ^= 2;
    writeFileSync(site.path(path), file);
  };
  return { site, gateway, device: await boot(), boot, alerts, flipIn };
}

test('a queued command with a flipped bit never runs, is named in an alert, and costs no other', async () => {
  const { site, device, boot, alerts, flipIn } = await fleet();
  await site.deploy('pi-1');
  await site.say('agent', 'stop', 'probe@pi-1');
  for (const number of ['first', 'limit 21', 'last'])
    await site.say('send', 'probe@pi-1', 'note', JSON.stringify({ number }), '--no-wait', '--expires', 'never');
  await expect.poll(async () => (await site.api.get('nodes/pi-1/agents/probe')).result.mail).toBe(3);
  await device.kill('SIGTERM');
  flipIn(FILE, 'limit 21');
  await boot();
  await expect.poll(alerts).toMatch(/pi-1 was damaged.*Lost: a message that waited for probe/);
  await site.say('agent', 'start', 'probe@pi-1');
  expect(await site.call('probe@pi-1', 'get')).toEqual(['first', 'last']);
  expect(existsSync(site.path(`${FILE}.damaged`))).toBe(true);
});

test('an agent whose state is damaged waits for an operator', async () => {
  const { site, device, boot, alerts, flipIn } = await fleet();
  await site.deploy('pi-1');
  await site.call('probe@pi-1', 'note', { number: 'setpoint 21' });
  await device.kill('SIGTERM');
  flipIn(FILE, 'setpoint 21');
  await boot();
  await expect.poll(alerts).toContain('the state of probe');
  await expect.poll(() => site.say('ls')).toMatch(/stopped.*cost it its state/s);
  await site.say('agent', 'start', 'probe@pi-1');
  expect(await site.call('probe@pi-1', 'get')).toEqual([]);
});

test('a device whose store is beyond use makes its outputs safe, reports, and gets its agents back', async () => {
  const { site, device, boot, alerts } = await fleet();
  await site.say('deploy', resolve('firmware-bundles/relay'), '--to', 'pi-1');
  await site.say('send', 'relay@pi-1', 'on');
  await device.kill();
  writeFileSync(site.path(FILE), Buffer.alloc(65_536, 0xa5));
  await boot();
  expect(readFileSync(site.path('relay'), 'utf8')).toBe('0\n');
  await expect.poll(alerts).toContain('Lost: all that it held');
  await expect.poll(() => site.call('relay@pi-1', 'status')).toMatchObject([{ on: false }]);
  expect(await site.say('ls')).not.toMatch(/restored|two devices/);
});

test('a device whose store cannot even be repaired still tells its gateway why', async () => {
  const { site, device, boot, alerts } = await fleet();
  await device.kill();
  writeFileSync(site.path('relay'), '1\n');
  writeFileSync(site.path(FILE), Buffer.alloc(65_536, 0xa5));
  mkdirSync(site.path(`${FILE}.rebuilt`));
  await boot();
  expect(readFileSync(site.path('relay'), 'utf8')).toBe('0\n');
  await expect.poll(alerts).toMatch(/cannot open the data.*Mend the disk/);
});

test('a device that another process is repairing is left to it', async () => {
  const { site, device } = await fleet();
  await device.kill();
  const damaged = Buffer.alloc(65_536, 0xa5);
  writeFileSync(site.path(FILE), damaged);
  const lock = lockFolder(site.path(FILE, '..'));
  await site.refuses(/is in use by process/, 'device', '--data', site.path(FILE, '..'), '--mqtt', site.addresses.mqtt);
  await lock.close();
  expect(readFileSync(site.path(FILE)).equals(damaged)).toBe(true);
});

test('a gateway names what damage has cost it, and goes on', async () => {
  const { site, gateway, device, boot, alerts, flipIn } = await fleet();
  await site.deploy('pi-1');
  await device.kill('SIGTERM');
  for (const number of ['first', 'limit 21', 'last'])
    await site.say('send', 'probe@pi-1', 'note', JSON.stringify({ number }), '--no-wait', '--expires', 'never');
  await gateway.kill('SIGTERM');
  flipIn('.midge/gateway/midge.mdb', 'limit 21');
  await site.gateway();
  await expect.poll(alerts).toContain('messages that waited to go to pi-1');
  await boot();
  expect(await site.call('probe@pi-1', 'get')).toEqual(['first', 'last']);
});
