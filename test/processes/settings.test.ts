import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines } from '../support/command.ts';
import { freePort, Site } from '../support/site.ts';

test('a flag wins over the environment, and that over the settings file, whose paths are from its own folder', async () => {
  const site = new Site();
  const [flag, variable, file] = [await freePort(), await freePort(), await freePort()];
  const settings = {
    trust: '../key.pub',
    data: 'data',
    port: file,
    'mqtt-port': file,
    'line-port': file,
    json: true,
    'log-format': 'json',
  };
  mkdirSync(site.path('etc'));
  writeFileSync(site.path('etc/gateway.json'), JSON.stringify(settings));
  Object.assign(site.options.env, {
    MIDGE_GATEWAY_SETTINGS: 'etc/gateway.json',
    MIDGE_GATEWAY_PORT: `${variable}`,
    MIDGE_GATEWAY_MQTT_PORT: `${variable}`,
  });
  const gateway = site.start('gateway', '--port', `${flag}`);
  const { url, mqtt, line, data } = JSON.parse((await gateway.printed(/^\{.*\}$/m))[0]);
  expect([...[url, mqtt, line].map((address) => Number(new URL(address).port)), data]).toEqual([
    flag,
    variable,
    file,
    site.path('etc/data'),
  ]);

  const { token } = JSON.parse(await site.say('enroll', 'pi-1', '--data', data, '--json'));
  writeFileSync(site.path('etc/device.json'), JSON.stringify({ join: token, mqtt: [mqtt], 'trust-clock': false }));
  site.start('device', '--settings', 'etc/device.json');
  await gateway.printed(/is connected.*\n/);
  expect(jsonLines(gateway.output.stderr)).toMatchObject([
    { level: 'info', agent: 'node', text: 'pi-1 is connected over mqtt.' },
  ]);
});

test('one file holds the bridge of a gateway, and another the drivers of a device, with paths from its folder', async () => {
  const site = new Site();
  const bridge = { kqml: { port: await freePort(), peers: { lab: { from: ['127.0.0.1'] } } } };
  mkdirSync(site.path('etc'));
  writeFileSync(site.path('etc/gateway.json'), JSON.stringify({ bridge }));
  await site.gateway('--settings', 'etc/gateway.json');
  expect(site.addresses.kqml).toBe(`tcp://127.0.0.1:${bridge.kqml.port}`);

  const config = { inputs: { level: { driver: 'file', path: 'level.txt' } } };
  const settings = { join: await site.token('pi-1'), data: '~/pi', mqtt: site.addresses.mqtt, config };
  writeFileSync(site.path('etc/level.txt'), '42');
  writeFileSync(site.path('etc/device.json'), JSON.stringify(settings));
  expect(await site.say('io', 'check', 'etc/device.json')).toMatch(/level +input +file +42/);
  await site.start('device', '--settings', 'etc/device.json').printed(/is connected/);
  await expect.poll(() => site.say('io', '--data', 'pi')).toMatch(/level +input +file +42/);
});

test.each([
  [{ visitors: [] }, /s\.json: "visitors" is empty/],
  [{ port: [1, 2] }, /s\.json: "port": expected one value/],
  [{ bridge: { kqml: { peers: { lab: {} } } }, trust: 'key.pub' }, /s\.json: "bridge": "kqml.peers.lab" needs "from"/],
  [{ mail: { adress: '' }, trust: 'key.pub' }, /s\.json: "mail": unknown field "adress"\. Did you mean "address"/],
  [{ mqttPort: 1 }, /s\.json: unknown setting "mqttPort"\. Did you mean "mqtt-port"/],
  [{ port: 70_000 }, /s\.json: "port": expected a whole number from 0 to 65535/],
  [{ json: 'no' }, /s\.json: "json": expected true or false/],
  [{ host: null }, /s\.json: "host": expected text or a number/],
])('the settings %j are refused', async (settings, message) => {
  const site = new Site();
  writeFileSync(site.path('s.json'), JSON.stringify(settings));
  await site.refuses(message, 'gateway', '--settings', 's.json');
});
