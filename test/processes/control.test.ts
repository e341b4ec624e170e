import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines } from '../support/command.ts';
import { Site } from '../support/site.ts';

const CONFIG = {
  inputs: { level: { driver: 'w1', simulate: true, example: 5 }, bug: { driver: './bug.mjs' } },
  outputs: { relay: { driver: 'file', path: 'relay', activeLow: true } },
};
const BUGGY_DRIVER = `export default { input() { process.on('SIGUSR2', () => { throw new Error('a bug'); }); } };`;

test('a relay is switched through a gateway and with none, and is safe however its device ends', async () => {
  const site = new Site();
  const data = ['--data', site.path('.midge/devices/pi-1')];
  const isOn = () => readFileSync(site.path('relay'), 'utf8') === '0\n';
  const alerts = async () => (await site.api.get('alerts')).map(({ text }) => text);
  const switchOn = async () => {
    await site.call('relay@pi-1', 'on', {}, undefined, site.apiOf('pi-1'));
    expect(isOn()).toBe(true);
  };
  for (const [name, text] of Object.entries({
    'io.json': JSON.stringify(CONFIG),
    'bug.mjs': BUGGY_DRIVER,
    relay: '0\n',
  }))
    writeFileSync(site.path(name), text);
  const gateway = await site.gateway();
  const boot = () => site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt, '--config', 'io.json');
  let device = await boot();
  expect(isOn()).toBe(false);

  await Promise.all(
    ['relay', 'telemetry'].map((name) => site.say('deploy', resolve('firmware-bundles', name), '--to', 'pi-1')),
  );
  expect(await site.say('send', 'relay@pi-1', 'on')).toBe('{"relay":"relay","on":true,"by":"command"}');
  const [listing, { result }] = await Promise.all([
    site.say('io', 'pi-1'),
    site.api.get('nodes/pi-1/agents/relay'),
    site.say('io', 'set', 'level', '--fault', 'unplugged', ...data),
    site.refuses(/is running/, 'io', 'safe', ...data),
  ]);
  expect(listing).toMatch(/relay +output +file +true .* written by relay; safe at false/);
  expect([result.actions, isOn()]).toEqual([['on', 'pulse', 'off', 'status'], true]);
  const levels = async () =>
    jsonLines(await site.say('telemetry', 'show', 'pi-1', 'level', '--json')).map(({ value }) => value);
  await expect.poll(levels).toEqual([5, null]);

  expect([(await device.kill('SIGTERM')).code, isOn()]).toEqual([0, false]);
  device = await boot();
  await expect.poll(alerts).toEqual([expect.stringContaining('safe value, false: the device is shutting down')]);

  await switchOn();
  await device.kill();
  writeFileSync(site.path('io.json'), '{ half edited');
  expect([isOn(), await site.say('io', 'safe', ...data), isOn()]).toEqual([true, 'relay is safe: false', false]);
  writeFileSync(site.path('io.json'), JSON.stringify(CONFIG));
  device = await boot();
  await expect.poll(async () => (await alerts())[1]).toContain('after a crash or a power cut');

  await switchOn();
  await device.kill();
  device = await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt);
  expect(isOn(), 'after a crash, and a start that forgets --config').toBe(false);
  await device.kill();
  device = await boot();

  expect((await gateway.kill('SIGTERM')).code).toBe(0);
  await switchOn();
  expect([await device.kill('SIGUSR2'), isOn()]).toMatchObject([
    { code: 1, stderr: expect.stringContaining('a bug') },
    false,
  ]);
});

test('a unit holds no secret, and its words reach the command as they were', async () => {
  const site = new Site();
  const gateway = ['gateway', '--trust', '50% $a "b".pub', '--print-unit'];
  const unit = await site.say(...gateway, '--webhook', 'https://example.org/secret', '--data=here');
  expect(unit).toContain(` gateway --trust "50%% $$a \\"b\\".pub" --data ${site.path('here')}\n`);
  await site.refuses(/Take the password out/, ...gateway, '--mqtt', 'mqtt://user:secret@127.0.0.1');
});
