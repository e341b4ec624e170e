import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { jsonLines, launch, MIDGE, writeAgent } from '../support/command.ts';
import { Site } from '../support/site.ts';

test('from enroll to a removed agent, with the commands that Midge prints', async () => {
  const site = new Site();
  await site.gateway();
  const [, token, command] = /^ {2}MIDGE_JOIN=(\S+) midge (device .*)$/m.exec(await site.say('enroll', 'pi-1'));
  site.options.env.MIDGE_JOIN = token;
  await site.start(...command.split(' ')).printed(/pi-1 is connected over mqtt/);

  const definition = `state: { count: 0 }, actions: {
    add: (ctx) => (ctx.state.count += ctx.config.step),
    shout() { console.log('\\x1b[2Jloud'); throw new Error('boom'); },
    spin() { for (;;); } }`;
  writeAgent(definition, { config: { step: 1 }, turn: '20ms' }, '', site.path('probe'));
  writeFileSync(site.path('ten.json'), '{ "step": 10 }');
  expect(await site.say('deploy', 'probe', '--to', 'pi-1')).toMatch(/pi-1: running, on probation/);
  await site.say('deploy', 'probe', '--to', 'pi-1', '--as', 'tens', '--config', 'ten.json', '--pin');
  expect([await site.say('send', 'probe@pi-1', 'add'), await site.say('send', 'tens@pi-1', 'add')]).toEqual([
    '1',
    '10',
  ]);

  const follower = site.start('logs', 'probe@pi-1', '--follow');
  await site.refuses(/handler-error: boom/, 'send', 'probe@pi-1', 'shout');
  await follower.printed(/\\u001b\[2Jloud[\s\S]*at shout \(agent\.ts:5:/);

  for (let count = 0; count < 3; count++) expect((await site.call('probe@pi-1', 'spin')).code).toBe('timeout');
  expect(await site.say('ls')).toMatch(
    /pi-1 +pi +\S+ +online +mqtt .*\n[\s\S]*probe@pi-1 +probe +1\.0\.0 +started, on probation, slowed/,
  );
  expect(await site.say('agent', 'inspect', 'tens@pi-1')).toMatch(/pinned awake[\s\S]*KiB used[\s\S]*\{"count":10\}/);

  expect(await site.say('agent', 'stop', 'tens@pi-1')).toMatch(/^tens@pi-1 is stopped/);
  const { id } = JSON.parse(await site.say('send', 'tens@pi-1', 'add', '--no-wait', '--json'));
  await site.say('agent', 'start', 'tens@pi-1');
  expect(await site.say('outbox', id)).toMatch(/tens@pi-1 +add +delivered/);
  expect(jsonLines(await site.say('inbox', '--json')).at(-1).message).toMatchObject({ inReplyTo: id, content: 20 });
  expect(await site.say('agent', 'remove', 'tens@pi-1')).toContain('pi-1: removed');
  await site.refuses(/not-found: pi-1 has no agent "tens"/, 'send', 'tens@pi-1', 'add');
  expect(await site.say('ls')).not.toContain('tens@');
});

test('an order for a device that is off is reported as pending, and is carried out when it comes on', async () => {
  const site = new Site();
  await site.gateway();
  const token = await site.token('late');
  writeFileSync(site.path('a.midge'), site.sign());
  expect(await site.run('deploy', 'a.midge', '--to', 'late', '--timeout', '1ms')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('late: offline'),
  });
  await site.refuses(/expired: .* has not run/, 'send', 'probe@late', 'note', '{"number":1}', '--expires', '100ms');
  await site.refuses(/late is offline/, 'logs', 'late');
  site.start('device', '--join', token, '--serial', site.addresses.line);
  await expect.poll(async () => (await site.statusOf('late')).agents).toMatchObject([{ phase: 'started' }]);
  expect(await site.call('probe@late', 'get')).toEqual([]);
});

test('a device that is stopped shows as offline, although its broker is still up', async () => {
  const site = new Site();
  const gateway = await site.gateway();
  await (await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt)).kill('SIGTERM');
  await gateway.printed(/pi is offline/);
  expect((await site.statusOf('pi')).state).toBe('offline');
});

test('midge sim runs many devices behind bad lines, and they come back as themselves', async () => {
  const site = new Site();
  await site.gateway();
  const args = [
    'sim',
    'field',
    '--count',
    '3',
    '--baud',
    '115200',
    '--delay',
    '5ms',
    '--ber',
    '1e-4',
    '--outages',
    '1h/1s',
    '--seed',
    '7',
  ];
  const online = async () =>
    (await site.api.get('devices')).devices.filter(({ state }) => state === 'online').map(({ name }) => name);
  const sim = site.start(...args);
  await expect.poll(online).toEqual(['field-1', 'field-2', 'field-3']);
  await site.deploy('field-2');
  await site.call('probe@field-2', 'note', { number: 5 });
  expect((await sim.kill('SIGTERM')).code).toBe(0);
  site.start(...args);
  expect(await site.call('probe@field-2', 'get')).toEqual([5]);
});

test('bad input to a gateway or a device gets one clear message', async () => {
  const site = new Site();
  await site.refuses(/no gateway has run/, 'ls');
  await site.refuses(/--trust fleet\.key\.pub/, 'gateway');
  await site.gateway();
  const { url, mqtt } = site.addresses;
  const another = ['gateway', '--trust', 'key.pub', '--data', 'other', '--line-port', '0'];
  const free = ['--port', '0', '--mqtt-port', '0'];
  await site.refuses(
    /port \d+ is in use\. Choose another with --port/,
    ...another,
    '--mqtt-port',
    '0',
    '--port',
    new URL(url).port,
  );
  await site.refuses(
    /port \d+ is in use\. Choose another with --mqtt-port/,
    ...another,
    '--port',
    '0',
    '--mqtt-port',
    new URL(mqtt).port,
  );
  await site.refuses(
    /cannot open the serial port \/dev\/missing: No such file/,
    ...another,
    ...free,
    '--serial',
    '/dev/missing',
  );
  await site.refuses(
    /unknown setting "buad"\. Did you mean "baud"/,
    ...another,
    ...free,
    '--serial',
    '/dev/null?buad=9600',
  );
  await site.refuses(/is in use by process \d+/, 'gateway', ...free);

  const token = await site.token('pi-1');
  await site.refuses(/not a whole join token/, 'device', '--join', token.slice(0, -3), '--mqtt', mqtt);
  await site.start('device', '--join', token, '--mqtt', mqtt).printed(/is connected/);
  await site.refuses(/join token has been used already/, 'device', '--join', token, '--mqtt', mqtt, '--data', 'second');
  expect(existsSync(site.path('second'))).toBe(false);
  await site.refuses(/already joined/, 'enroll', 'pi-1');

  const bundle = site.sign();
  writeFileSync(site.path('altered.midge'), bundle.with(200, bundle[200] ^ 1));
  await site.refuses(/altered or damaged/, 'deploy', 'altered.midge', '--to', 'pi-1');
  await site.refuses(/no device "pi1"\. Did you mean "pi-1"/, 'deploy', 'altered.midge', '--to', 'pi1');
  await site.refuses(/invalid JSON/, 'send', 'probe@pi-1', 'note', '{number:1}');
  expect(await site.statusOf('pi-1')).toMatchObject({ state: 'online', queued: 0, agents: [] });
});

test('the API needs its token, listens on loopback, and keeps its folder private', async () => {
  const site = new Site();
  await site.gateway();
  const { url } = site.addresses;
  const folder = site.path('.midge/gateway');
  const token = readFileSync(`${folder}/api-token`, 'utf8').trim();
  const statusWith = async (authorization, path = 'devices') =>
    (await fetch(`${url}/v1/${path}`, { headers: { authorization } })).status;
  expect([
    await statusWith(''),
    await statusWith('Bearer wrong'),
    await statusWith('', 'none'),
    await statusWith(`Bearer ${token}`),
  ]).toEqual([401, 401, 401, 200]);
  expect(await site.say('ls', '--gateway', url, '--token', token, '--data', 'elsewhere')).toContain('No devices.');
  await site.refuses(/give the API token/, 'ls', '--gateway', url);
  await expect(
    site.api.call('POST', 'messages', { message: { performative: 'inform', sender: 'x@pi', receivers: ['a@b'] } }),
  ).rejects.toThrow('operators send as');

  // All of 127.0.0.0/8 is this computer, so a server on every interface would answer here.
  for (const address of ['url', 'mqtt', 'line']) {
    await expect(
      once(connect(Number(new URL(site.addresses[address]).port), '127.0.0.2'), 'connect'),
    ).rejects.toThrow();
  }
  expect(
    [folder, ...readdirSync(folder).map((name) => `${folder}/${name}`)].filter((path) => statSync(path).mode & 0o077),
  ).toEqual([]);
});

test('every verb has help with an example', async () => {
  const help = async (...words) => (await launch(process.execPath, [MIDGE, ...words, '--help']).closed).stdout;
  const verbs = [...(await help()).matchAll(/^ {2}([a-z]+) (?:\[options\]|<)/gm)].map(([, name]) => name);
  expect(verbs.length).toBeGreaterThan(15);
  for (const name of verbs) expect(await help(name)).toMatch(new RegExp(`Examples?:\\n.*midge ${name}`));
});
