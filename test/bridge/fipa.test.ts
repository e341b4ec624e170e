import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { HttpConnection } from '../../gateway/features/bridge/http-connection.ts';
import { parseBridgeSettings } from '../../gateway/features/bridge/settings.ts';
import { writeDate } from '../../runtime/fipa/date.ts';
import { readPost, writePost } from '../../runtime/fipa/http-form.ts';
import { parseSl } from '../../runtime/fipa/sl.ts';
import { BridgedSite, exchange, FipaPeer, post, recorded } from '../support/peers.ts';
import { freePort } from '../support/site.ts';

const ECHO = `on: { request: (ctx, message) => ctx.reply(message, 'inform', message.content) }`;
const request = (to, fields) => ({ performative: 'request', sender: 'probe@alpha', receivers: [to], ...fields });

test('a peer reaches the agents that accept it, and nothing else', async () => {
  const [site, alpha, bystander] = [new BridgedSite(), await new FipaPeer().listen(), await new FipaPeer().listen()];
  const beta = { url: `http://127.0.0.1:${await freePort()}/acc`, from: ['127.0.0.2'] };
  await site.bridge({ giveUp: '300ms', fipa: { port: 0, peers: { alpha: { url: alpha.url }, beta } } });
  const { fipa } = site.addresses;
  await site.deploy('gateway', site.sign(ECHO, { name: 'sensor', accept: ['*@alpha'] }));
  await site.deploy('gateway', site.sign(ECHO, { name: 'private' }));

  // The dead peer's message is first in line.
  const lost = site.tell({ performative: 'request', receivers: ['x@beta'] });
  expect(await exchange(fipa, recorded('from-jade-request-typical'))).toMatch(/^HTTP\/1.1 200/);
  expect(await alpha.next()).toMatchObject({
    sender: 'sensor@gateway',
    content: '(read temperature)',
    inReplyTo: 'r-1',
  });
  expect((await lost).content).toEqual({ code: 'unreachable', message: expect.stringMatching(/connection refused/) });

  await post(fipa, request('sensor@gateway', { content: 'home' }), { urlOf: () => bystander.url });
  expect((await alpha.next()).content).toBe('home');
  expect(bystander.connections).toBe(0);

  for (const [to, cause] of [
    ['private@gateway', 'denied'],
    ['ops@gateway', 'denied'],
    ['node@gateway', 'denied'],
    ['nobody@gateway', 'not-found'],
    ['x@beta', 'not-found'],
  ]) {
    await post(fipa, request(to, { conversationId: 'c' }));
    const failure = await alpha.next();
    expect(failure).toMatchObject({ performative: 'failure', sender: 'ams@gateway', conversationId: 'c' });
    expect(parseSl(failure.content)[1]).toMatchObject([
      'MTS-error',
      { name: to },
      [`internal-error`, expect.stringMatching(cause)],
    ]);
  }
  for (const fields of [{ sender: 'ops@gateway' }, { sender: 'x@beta' }, { replyTo: ['private@gateway'] }])
    expect(await post(fipa, request('sensor@gateway', fields))).toMatch(/^HTTP\/1.1 403.*may send as/s);
  const fromElsewhere = [{}, connect, { localAddress: '127.0.0.3' }];
  expect(await post(fipa, request('sensor@gateway'), ...fromElsewhere)).toMatch(/^HTTP\/1.1 403.*not a peer/s);
  expect(await exchange(fipa, 'POST / HTTP/1.0\r\nContent-Length: 1\r\n\r\nx')).toMatch(/^HTTP\/1.1 400.*multipart/s);

  const asked = site.tell({ performative: 'request', receivers: ['nobody@alpha'], replyWith: 'lost-1-r' });
  await alpha.next();
  const { message: failure } = readPost(recorded('from-jade-ams-failure-unknown-receiver'));
  await post(fipa, { ...failure, receivers: ['ops@gateway'] });
  expect(await asked).toMatchObject({ sender: 'nobody@alpha', content: { code: 'not-found' } });
  expect(alpha.connections).toBe(1);
  await expect(site.token('alpha')).rejects.toThrow(/is a peer/);
});

test('between two gateways, what was accepted arrives once and in order, across power cuts at both', async () => {
  const [north, south] = [new BridgedSite(), new BridgedSite()];
  const ports = { north: await freePort(), south: await freePort() };
  const settings = (own, other) => ({
    platform: own,
    fipa: { port: ports[own], peers: { [other]: { url: `http://127.0.0.1:${ports[other]}/acc`, form: 'fipa-bits' } } },
  });
  const start = () => Promise.all([north.bridge(settings('north', 'south')), south.bridge(settings('south', 'north'))]);
  const gateways = await start();
  const sender = `actions: { go(ctx) { for (let n = 0; n < 1000; n++)
    ctx.send({ performative: 'inform', receivers: ['log@south'], content: n }); } }`;
  const log = `state: { seen: [] }, on: { inform(ctx, { content }) { ctx.state.seen.push(content); } },
    actions: { get: (ctx) => ctx.state.seen }`;
  await north.deploy('gateway', north.sign(sender, { grants: ['send:*@south'], turn: '5s' }));
  await south.deploy('gateway', south.sign(log, { name: 'log', accept: ['operators', '*@north'] }));
  await north.call('probe@gateway', 'go');
  await expect.poll(async () => (await south.call('log@gateway', 'get')).length).toBeGreaterThan(0);
  await Promise.all(gateways.map((gateway) => gateway.kill()));
  await start();
  // This waits its turn behind the rest.
  expect(await north.call('log@south', 'get')).toEqual(Array.from({ length: 1000 }, (_, n) => n));
  expect(await north.call('nobody@south', 'get')).toMatchObject({ code: 'not-found' });

  const again = () =>
    post(
      south.addresses.fipa,
      { ...request('log@south'), performative: 'inform', sender: 'a@north', content: 'x' },
      { headers: 'midge-stamp: 1 1\r\n' },
    );
  expect([await again(), await again()]).toEqual([expect.stringMatching(/ 200 /), expect.stringMatching(/ 200 /)]);
  expect((await south.call('log@gateway', 'get')).slice(1000)).toEqual(['x']);
});

test('a refusal reaches its sender, even if the connection breaks or the request is still being written', async () => {
  const site = new BridgedSite();
  await site.bridge({ fipa: { port: 0, peers: { alpha: { url: (await new FipaPeer().listen()).url } } } });
  const url = new URL(site.addresses.fipa);
  const stamped = (number, fields) =>
    post(url, request('df@gateway', fields), { headers: `midge-stamp: 1 ${number}\r\n` });
  const forged = () => stamped(1, { sender: 'ops@gateway' });
  const answers = [await forged(), await stamped(2), await forged()];
  expect(answers.map((answer) => answer.split(' ')[1])).toEqual(['403', '200', '403']);

  const connection = new HttpConnection(url, {});
  const send = (content) => connection.send(writePost(request('df@gateway', { content }), { url }));
  expect(await Promise.all([send('x'.repeat(30 << 20)), send('x')])).toMatchObject([{ status: 413 }, { status: 200 }]);
  connection.close();
});

test.each(['fipa', 'kqml'])('one caller cannot take all of the %s connections', async (kind) => {
  const site = new BridgedSite();
  const url = `${kind === 'fipa' ? 'http' : 'tcp'}://127.0.0.1:${await freePort()}`;
  await site.bridge({ [kind]: { port: 0, peers: { alpha: { url }, beta: { url, from: ['127.0.0.2'] } } } });
  const address = site.addresses[kind];
  const from = { localAddress: '127.0.0.2' };
  const sockets = Array.from({ length: 70 }, () =>
    connect({ port: Number(new URL(address).port), host: '127.0.0.1', ...from }).resume(),
  );
  const answer = (options) => exchange(address, 'GET / HTTP/1.0\r\n\r\n', connect, options).catch(() => '');
  await expect.poll(() => sockets.filter(({ closed }) => !closed).length).toBe(64);
  expect(await answer({})).toMatch(/by POST|starts with/);
  for (const socket of sockets) socket.destroy();
  await expect.poll(() => answer(from)).toMatch(/by POST|starts with/);
});

test.each([
  [1000, 4000, 30_000],
  [70, 100_000, 100_000],
])('a backlog of four times %i messages of %i bytes is held, and not refused', async (count, size, work) => {
  const [north, south, port] = [new BridgedSite(), new BridgedSite(), await freePort()];
  await north.bridge({
    platform: 'north',
    fipa: { port: 0, peers: { south: { url: `http://127.0.0.1:${port}/acc` } } },
  });
  const sender = `actions: { go(ctx) { for (let n = 0; n < ${count}; n++)
    ctx.send({ performative: 'inform', receivers: ['log@south'], content: 'x'.repeat(${size}) }); } }`;
  await north.deploy('gateway', north.sign(sender, { grants: ['send:*@south'], turn: '5s', memory: '1MiB' }));
  await south.bridge({ platform: 'south', fipa: { port, peers: { north: { url: north.addresses.fipa } } } });
  const log = `state: { seen: 0 }, on: { inform(ctx) { for (let n = 0; n < ${work}; n++); ctx.state.seen++; } },
    actions: { get: (ctx) => ctx.state.seen }`;
  await south.deploy('gateway', south.sign(log, { name: 'log', accept: ['*@north'], memory: '1MiB' }));
  for (let round = 0; round < 4; round++) await north.call('probe@gateway', 'go');
  expect(await north.call('log@south', 'get')).toBe(4 * count);
});

test("the AMS and the DF answer JADE's own requests", async () => {
  const [site, alpha] = [new BridgedSite(), await new FipaPeer().listen()];
  const settings = { fipa: { port: await freePort(), peers: { alpha: { url: alpha.url } } } };
  const gateway = await site.bridge(settings);
  const { fipa } = site.addresses;
  const heard = async () => {
    const { performative, content } = await alpha.next();
    return [performative, parseSl(content)];
  };
  const replay = (name) => exchange(fipa, recorded(`from-jade-df-${name}-request`)).then(heard);
  const ask = (to, call) =>
    post(fipa, request(`${to}@gateway`, { content: `((action (agent-identifier :name ${to}@gateway) ${call}))` })).then(
      heard,
    );
  const namesIn = ([, [[, , [, ...found]]]]) => found.map(({ name, services }) => [name.name, Boolean(services)]);

  const finder = `actions: { find: (ctx, search) => ctx.find(search) }`;
  const offer = { services: ['weather'], grants: ['send:df@gateway'] };
  await site.deploy('gateway', site.sign(finder, { name: 'hidden', ...offer }));
  expect(await replay('register')).toMatchObject(['inform', [['done', expect.anything()]]]);
  expect(await replay('register')).toEqual(['failure', [expect.anything(), 'already-registered']]);
  expect(namesIn(await replay('subscribe'))).toEqual([['probe@alpha', true]]);
  await site.deploy('gateway', site.sign(ECHO, { name: 'open', accept: ['*@alpha'], ...offer }));
  expect(namesIn(await heard())).toEqual([['open@gateway', true]]);

  await gateway.kill('SIGTERM');
  await site.bridge(settings);
  expect(namesIn(await replay('search'))).toEqual([
    ['open@gateway', true],
    ['probe@alpha', true],
  ]);
  expect(await site.call('hidden@gateway', 'find', { type: 'Weather', properties: { unit: 'celsius' } })).toEqual([
    { agent: 'probe@alpha', services: [{ name: 'roof station', type: 'weather', properties: { unit: 'celsius' } }] },
  ]);
  expect(await site.call('hidden@gateway', 'find', { type: 'weather' })).toHaveLength(3);
  expect(await site.call('hidden@gateway', 'find', { kind: 'weather' })).toMatchObject({
    message: expect.stringMatching(/"kind" is not/),
  });

  const described = (name, slots = '') => `(df-agent-description :name (agent-identifier :name ${name}) ${slots})`;
  const lease = `:services (set (service-description :type weather)) :lease-time ${writeDate(Date.now() + 400)}`;
  await post(fipa, request('df@gateway', { content: `((action df (modify ${described('probe@alpha', lease)})))` }));
  const [changed, done, lapsed] = [await heard(), await heard(), await heard()];
  expect([changed, done, lapsed].map(([, [[head]]]) => head).sort()).toEqual(['=', '=', 'done']);
  expect(await replay('deregister')).toEqual(['failure', [expect.anything(), 'not-registered']]);
  expect(await ask('df', `(register ${described('open@gateway')})`)).toEqual([
    'refuse',
    [expect.anything(), 'unauthorised'],
  ]);
  expect((await ask('df', '(frobnicate'))[0]).toBe('not-understood');

  await post(
    fipa,
    request('df@gateway', { performative: 'cancel', conversationId: 'conv-probe@alpha1798907904280-3' }),
  );
  expect((await replay('register'))[1][0][0]).toBe('done');
  const everyone = await ask('ams', '(search (ams-agent-description) (search-constraints :max-results -1))');
  expect(namesIn(everyone).map(([name]) => name)).toEqual(['ams@gateway', 'df@gateway', 'open@gateway']);
  expect((await ask('ams', '(get-description)'))[1][0][2][1]['ap-services'][1].addresses).toEqual(['sequence', fipa]);
});

const peer = { url: 'http://127.0.0.1:7778/acc' };
test.each([
  [{}, /names no peer/],
  [{ fipa: { peers: { a: peer, b: peer } } }, /a could speak as b/],
  [{ fipa: { peers: { Gateway: peer } } }, /names two platforms/],
  [{ fipa: { peers: { a: { url: 'http://jade.example/acc' } } } }, /needs "from"/],
  [{ fipa: { peers: { a: { url: '127.0.0.1:7778' } } } }, /"fipa.peers.a.url" is wrong: expected an address/],
  [{ fipa: { peers: { a: { ...peer, form: 'cbor' } } } }, /"fipa.peers.a.form" is wrong/],
  [{ fipa: { peers: { a: { ...peer, certificate: 'none.pem' } } } }, /cannot read/],
  [{ kqml: { peer: {} } }, /"kqml.peers?" is/],
  [
    { mail: { address: '', smtp: '', imap: '', senders: { a: { address: 'a@b', secret: 12345 } } } },
    /16 characters\.$/,
  ],
])('settings %# are refused with the cause', (fields, cause) => {
  expect(() => parseBridgeSettings(fields, '.')).toThrow(cause);
});

test('a gateway with bad bridge settings does not start', async () => {
  const site = new BridgedSite();
  writeFileSync(site.path('bridge.json'), '{ "jade": {} }');
  await site.refuses(/bridge.json: "jade" is not a field/, 'gateway', '--trust', 'key.pub', '--bridge', 'bridge.json');
});
