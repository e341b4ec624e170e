import { expect, test } from 'vitest';
import { launch, MIDGE } from '../support/command.ts';
import { freePort, Site } from '../support/site.ts';

test('a gateway and a device run on when their logs are on a full disk', async () => {
  const site = new Site();
  const start = (...args) =>
    launch('sh', ['-c', 'exec "$@" >/dev/full 2>&1', 'sh', process.execPath, MIDGE, ...args], site.options);
  const port = String(await freePort());
  start('gateway', '--trust', 'key.pub', '--port', '0', '--mqtt-port', port);
  await expect.poll(async () => (await site.run('ls')).code).toBe(0);
  start('device', '--join', await site.token('pi-1'), '--mqtt', `mqtt://127.0.0.1:${port}`);
  await expect.poll(() => site.say('ls')).toMatch(/pi-1.*online/);
  await site.deploy('pi-1');
  expect(await site.call('probe@pi-1', 'get')).toEqual([]);
});
