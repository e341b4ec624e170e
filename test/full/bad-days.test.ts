import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { KiB } from '../../runtime/base/units.ts';
import { program } from '../support/programs.ts';
import { Site } from '../support/site.ts';

/** Stands between a device and its broker. It counts the bytes that go to the device, and hangs up once, at `cutAt`. */
async function cutLine(broker, cutAt) {
  const line = { before: 0, after: 0 };
  const server = createServer((device) => {
    const upstream = connect(Number(new URL(broker).port), '127.0.0.1');
    const isFirst = line.before < cutAt;
    for (const [socket, other] of [
      [device, upstream],
      [upstream, device],
    ])
      socket.on('error', () => undefined).on('close', () => other.end());
    device.pipe(upstream);
    upstream.on('data', (chunk) => {
      const passed = isFirst ? chunk.subarray(0, cutAt - line.before) : chunk;
      line[isFirst ? 'before' : 'after'] += passed.length;
      device.write(passed);
      if (isFirst && line.before === cutAt) upstream.destroy();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(line, { url: `mqtt://127.0.0.1:${server.address().port}` });
}

test('a transfer over MQTT that is cut goes on from the last whole packet', async () => {
  const site = new Site();
  await site.gateway();
  const line = await cutLine(site.addresses.mqtt, 105_000);
  await site.connectedDevice('pi-1', '--mqtt', line.url);
  const { devices } = await site.deploy('pi-1', site.sign(`/*${randomBytes(153_000).toString('base64')}*/`));
  expect([devices[0].status, line.before]).toEqual(['probation', 105_000]);
  expect(line.after).toBeLessThan(devices[0].bytes - 3 * 31 * KiB);
});

test('a gateway whose disk is full gives a backup, from the first write that fails', async () => {
  const site = new Site();
  const { child } = await site.gateway();
  await site.say('token', 'create', 'ci', '--allow', 'read');
  const limitFiles = (size) =>
    execFileSync(program('prlimit', 'util-linux'), ['--pid', String(child.pid), `--fsize=${size}:`]);
  const health = async () => (await fetch(`${site.addresses.url}/healthz`)).status;
  limitFiles(1);
  await site.say('backup', 'first.backup');
  await expect.poll(health).toBe(503);
  await site.say('backup', 'second.backup');
  await site.refuses(/cannot write to storage/, 'token', 'revoke', 'ci');

  limitFiles('unlimited');
  await expect.poll(health).toBe(200);
  // The second entry is in the commit after the one that was failing.
  await expect
    .poll(async () => (await site.api.get('audit')).filter(({ action }) => action === 'back up'))
    .toHaveLength(2);
  await site.say('restore', 'second.backup', '--data', 'new');
  await site.gateway('--data', 'new', '--mqtt-port', '0', '--line-port', '0');
  expect(await site.say('token', 'list', '--data', 'new')).toContain('ci');
});
