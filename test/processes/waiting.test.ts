import { expect, test } from 'vitest';
import { Site } from '../support/site.ts';

test('what waits for an offline device is shown, repeated safely and cancelled, through a crash of the gateway', async () => {
  const site = new Site();
  let gateway = await site.gateway();
  const device = await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  await site.deploy('pi', undefined, { probation: 0 });
  const note = (key, ...flags) =>
    site.say('send', 'probe@pi', 'note', '{"number":7}', '--idempotency-key', key, ...flags);
  expect(await note('first-note')).toBe('1');

  await gateway.kill();
  await device.kill();
  gateway = await site.gateway();
  expect(await note('first-note')).toBe('1');
  for (const key of ['second-note', 'second-note', 'third-note']) await note(key, '--no-wait', '--expires', 'never');
  await site.run('agent', 'stop', 'probe@pi', '--timeout', '1ms');

  const listing = await site.say('ls');
  expect(listing).toMatch(/^pi .* offline +- +unknown +3 /m);
  expect(listing).toMatch(/^probe@pi .* unknown; was started$/m);
  expect(listing).toContain('pi: an order is waiting: stop probe');
  const rows = [...(await site.say('queue', 'pi')).matchAll(/^(\w+) +(\d+) +(\w+) .* not sent$/gm)];
  expect(rows.map(([, , , kind]) => kind)).toEqual(['message', 'message', 'order']);
  for (const [, priority, number] of rows.slice(1)) await site.say('queue', 'cancel', 'pi', priority, number);
  await site.refuses(/no bulk message \d+ is waiting/, 'queue', 'cancel', 'pi', ...rows[2].slice(1, 3));

  await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  expect(await site.call('probe@pi', 'get')).toEqual([7, 7]);
});

test("a command that is repeated on a device's own API runs once", async () => {
  const site = new Site();
  await site.gateway();
  await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  await site.deploy('pi', undefined, { probation: 0 });
  const flags = ['--idempotency-key', 'first-note', '--data', site.path('.midge/devices/pi')];
  for (const _ of [1, 2]) expect(await site.say('send', 'probe', 'note', '{"number":7}', ...flags)).toBe('1');
});
