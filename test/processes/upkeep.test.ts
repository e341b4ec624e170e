import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, test } from 'vitest';
import { jsonLines } from '../support/command.ts';
import { freePort, Site } from '../support/site.ts';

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
  await site.say('restore', 'a.backup', '--data', 'new');
  await site.gateway('--data', 'new');
  await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt);
  const token = readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim();
  expect(await site.say('send', 'probe@pi-1', 'get', '--gateway', site.addresses.url, '--token', token)).toBe('[7]');
});

test('health needs no token; metrics and a valid OpenAPI description do', async () => {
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
  const description = await (await get('/v1/openapi.json')).json();
  expect(await new Validator().validate(description)).toEqual({ valid: true });
  expect(description.paths['/v1/rollouts'].post.requestBody.content['application/json'].schema.required).toEqual([
    'bundle',
    'to',
  ]);
});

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

test.each([
  [{ mqttPort: 1 }, /s\.json: unknown setting "mqttPort"\. Did you mean "mqtt-port"/],
  [{ port: 70_000 }, /s\.json: "port": expected a whole number from 0 to 65535/],
  [{ json: 'no' }, /s\.json: "json": expected true or false/],
  [{ host: null }, /s\.json: "host": expected text or a number/],
])('the settings %j are refused', async (settings, message) => {
  const site = new Site();
  writeFileSync(site.path('s.json'), JSON.stringify(settings));
  await site.refuses(message, 'gateway', '--settings', 's.json');
});
