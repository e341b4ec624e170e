import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { resolve } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Site } from '../support/site.ts';

const SECRET = 'Zq7xK2mVw9Lp4RtY8nBc';
/** Half of a secret is a leak too, as when a message is cut short. */
const expectNoSecret = (text, secret = SECRET) => expect(text).not.toContain(secret.slice(0, 6));

const login = (scheme, host = '127.0.0.1:1') => `${scheme}://user:${SECRET}@${host}`;
const mailbox = (host) => ({
  address: 'a@example.org',
  smtp: `${login('smtp', host)}?plaintext`,
  imap: `${login('imap', host)}?plaintext`,
});
const senders = { field: { address: 'b@example.org', secret: SECRET } };

/** A server that hangs up on everybody. */
async function rudeServer() {
  const server = createServer((socket) => socket.resetAndDestroy()).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

// Each is refused before anything is dialled.
test.each([
  ['a mistyped option', [`--mqqt=${login('mqtt')}`]],
  ['a stray argument', [login('mqtt')]],
  ['the wrong option', ['--port', login('mqtt')]],
  ['the wrong kind of link', ['--serial', login('mqtt')]],
  ['a mistyped scheme', ['--mqtt', login('mqqt')]],
  ['a mistyped setting of a link', ['--mqtt', `${login('mqtt')}?prefx=a`]],
  ['an unescaped password', ['--mqtt', `mqtt://user:ab/${SECRET}@127.0.0.1`]],
  ['a database of the wrong kind', ['--store', login('mysql')]],
  ['a webhook of the wrong kind', ['--webhook', `ftp://127.0.0.1/${SECRET}`]],
  ['a tile server with no {z}', ['--tiles', `http://127.0.0.1/a.png?key=${SECRET}`]],
  ['a unit', ['--mqtt', login('mqtt'), '--print-unit']],
  ["an address in a file's place", { mail: login('imaps') }],
  ["an address in an object's place", { bridge: { mqtt: login('mqtts') } }],
  ["a secret in an object's place", { bridge: { mail: { ...mailbox(), senders: { field: SECRET } } } }],
  ["a list in an object's place", { bridge: { mail: { ...mailbox(), senders: [SECRET] } } }],
  ["an object in text's place", { mqtt: { url: login('mqtt') } }],
  ["a server in an address's place", { mail: { ...mailbox(), address: login('smtp') } }],
  ['a message that is cut short', { mail: { ...mailbox(), gather: `smtp://${'u'.repeat(56)}:${SECRET}@host` } }],
  [
    'a secret with a space',
    { bridge: { mail: { ...mailbox(), senders: { a: { ...senders.field, secret: `${SECRET} b` } } } } },
  ],
  ['a secret with no quotes', `{ "webhook": ${SECRET} }`],
  ['a missing comma', `{ "mqtt": "${login('mqtt')}" "store": "${login('postgres')}" }`],
  ['a key that is given twice', `{ "mqtt": "${login('mqtt')}", "mqtt": "${login('mqtt')}" }`],
])("a gateway's error shows no secret: %s", async (_, given) => {
  const site = new Site();
  writeFileSync(site.path('s.json'), typeof given === 'string' ? given : JSON.stringify(given));
  const args = Array.isArray(given) ? given : ['--settings', 's.json'];
  const ports = ['--port', '0', '--mqtt-port', '0'];
  const { code, stdout, stderr } = await site.run('gateway', '--trust', 'key.pub', ...ports, ...args);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: /)]);
  expectNoSecret(stdout + stderr);
});

test.each([
  [{ inputs: [{ driver: 'mqtt', broker: login('mqtt') }] }],
  [{ inputs: { a: { driver: 'mqtt', topic: 'a', broker: login('http') } } }],
  [{ inputs: { a: { driver: 'program', command: ['true'], env: `KEY=${SECRET}` } } }],
  [{ inputs: { a: { driver: 'program', command: ['true'], env: { KEY: [SECRET] } } } }],
])("an error in a device's drivers shows no secret: %#", async (config) => {
  const site = new Site();
  writeFileSync(site.path('s.json'), JSON.stringify({ config }));
  const { code, stderr } = await site.run('io', 'check', 's.json');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: s\.json: "config"/)]);
  expectNoSecret(stderr);
});

test('a damaged join token, or a private key in the wrong place, is not repeated', async () => {
  const site = new Site();
  const pem = readFileSync(site.path('key'), 'utf8');
  for (const [secret, args] of [
    [SECRET, ['device', '--join', SECRET, '--serial', 'port']],
    [pem.split('\n')[1].slice(24), ['gateway', `--trust=${pem}`]],
    [pem.split('\n')[1].slice(24), ['build', 'firmware-bundles/relay', `--key=${pem.slice(0, -30)}`]],
  ]) {
    const { code, stderr } = await site.run(...args);
    expect(code).toBe(1);
    expectNoSecret(stderr, secret);
  }
});

describe('a secret in the wrong place is not repeated', () => {
  const wrapped = (text) => text.replace(/.{76}/g, '$&\n');
  const base64 = (text) => Buffer.from(text).toString('base64');
  const seedOf = (pem) => Buffer.from(pem.split('\n')[1], 'base64').subarray(16);
  const expectNoPart = (text, secret) =>
    expect(secret.match(/[\w ]{10}/g).filter((part) => text.includes(part))).toEqual([]);

  test.each([
    ['the base64 of a PEM that is cut short', (pem) => base64(pem).slice(0, 110)],
    ['a seed in hex', (pem) => seedOf(pem).toString('hex')],
    ['a JSON web key', (pem) => JSON.stringify({ kty: 'OKP', d: seedOf(pem).toString('base64url') })],
    ['a passphrase', () => 'correct horse battery staple'],
  ])('MIDGE_KEY as %s', async (_, form) => {
    const site = new Site();
    site.options.env.MIDGE_KEY = form(readFileSync(site.path('key'), 'utf8'));
    const { code, stderr } = await site.run('build', resolve('firmware-bundles/relay'));
    expect([code, stderr]).toEqual([1, expect.stringContaining('a key in PEM form')]);
    expectNoPart(stderr, site.options.env.MIDGE_KEY);
  });

  test('the base64 of a PEM signs in MIDGE_KEY, and is hidden anywhere else', async () => {
    const site = new Site();
    const secret = wrapped(base64(readFileSync(site.path('key'), 'utf8')));
    site.options.env.MIDGE_KEY = secret;
    await site.say('build', resolve('firmware-bundles/relay'));
    writeFileSync(site.path('s.json'), JSON.stringify({ trust: secret }));
    for (const args of [
      ['verify', 'relay.midge', '--trust', secret],
      ['keygen', secret],
      ['gateway', '--settings', 's.json'],
      ['gateway', '--field', '--key', secret, '--print-unit'],
    ]) {
      const { code, stdout, stderr } = await site.run(...args);
      expect(code).toBe(1);
      expectNoPart(stdout + stderr, secret);
    }
  });

  test.each([
    [['ls', '--data'], 'd41d8cd98f00b204e9800998ecf8427ed41d8cd98f00b204'],
    [['gateway', '--port'], SECRET],
    [['gateway', '--print-unit', '--tiles'], SECRET, 'http://127.0.0.1/{z}/{x}/{y}.png?key='],
    [['ls'], 'correct horse battery staple', '--password='],
  ])('%j', async (args, secret, before = '') => {
    const { code, stdout, stderr } = await new Site().run(...args, before + secret);
    expect(code).toBe(1);
    expectNoPart(stdout + stderr, secret);
  });
});

test('servers that turn a gateway and a device away put no secret in a log, a listing or the audit log', async () => {
  const [site, host] = [new Site(), await rudeServer()];
  const settings = {
    mqtt: login('mqtt', host),
    mail: mailbox(host),
    webhook: `http://${host}/${SECRET}`,
    bridge: { mqtt: { url: login('mqtt', host), agents: ['*@*'] }, mail: { ...mailbox(host), senders } },
  };
  writeFileSync(site.path('gateway.json'), JSON.stringify(settings));
  const gateway = await site.gateway('--settings', 'gateway.json');
  await site.say('reports', 'file', 'flood', '--severity', 'high', '--place', 'Old ford');
  const { token, command } = JSON.parse(await site.say('enroll', 'pi-1', '--json'));
  const config = { inputs: { shed: { driver: 'mqtt', topic: 'shed', broker: login('mqtt', host) } } };
  const mail = { ...mailbox(host), gateway: 'g@example.org' };
  writeFileSync(site.path('device.json'), JSON.stringify({ join: token, mqtt: settings.mqtt, mail, config }));
  const device = site.start('device', '--settings', 'device.json');
  for (const node of [gateway, device])
    await Promise.all([node.printed(/: connection reset.* Trying again/), node.printed(/cannot read mail/)]);
  await device.printed(/"shed" has no value: cannot connect to the broker/);
  await expect.poll(() => site.say('reports', 'webhook')).toContain('since');

  const asked = [['ls'], ['audit'], ['reports', 'webhook'], ['io', '--data', '.midge/devices/pi-1']];
  const answers = await Promise.all(asked.map((args) => site.say(...args, '--json')));
  const database = await site.run(
    'gateway',
    '--store',
    `${login('postgres', host)}/fleet`,
    '--mqtt',
    settings.mqtt,
    '--port',
    '0',
    '--data',
    'other',
  );
  expect(database.stderr).toMatch(/connection reset/);
  const logs = JSON.stringify([await gateway.kill('SIGTERM'), await device.kill('SIGTERM'), answers, database]);
  expectNoSecret(logs + command);
  expect(logs).not.toContain(token.slice(-20));
  expect(logs).not.toContain(readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim());
});
