import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { Aedes } from 'aedes';
import { connectAsync } from 'mqtt';
import { expect, onTestFinished, test } from 'vitest';
import { KqmlSplitter } from '../../gateway/features/bridge/kqml-splitter.ts';
import { Arrivals, BridgedSite } from '../support/peers.ts';

const ECHO = `on: { request: (ctx, message) => ctx.reply(message, 'inform', message.content) }`;

function linesOf(input) {
  const lines = new Arrivals();
  const reader = createInterface({ input }).on('line', (line) => line && lines.all.push(line));
  return Object.assign(lines, { ended: once(reader, 'close') });
}

async function listening(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return server;
}

test('KQML messages are found wherever the stream is cut', () => {
  const messages = ['(tell :content "a)\\"\\\\")', '(tell :content #3"é) :x (a"b (c)))', '(a)'];
  const stream = Buffer.from(` ${messages.join('\r\n')}`);
  for (let cut = 0; cut <= stream.length; cut++) {
    const splitter = new KqmlSplitter();
    const found = [...splitter.split(stream.subarray(0, cut)), ...splitter.split(stream.subarray(cut))];
    expect(found.map(String)).toEqual(messages);
  }
  expect(() => [...new KqmlSplitter().split(Buffer.alloc(5 << 20, '('))]).toThrow(/larger than 4 MiB/);
});

test('a KQML peer asks and is asked, and the API streams what it tells operators', async () => {
  const site = new BridgedSite();
  const lab = await listening();
  await site.bridge({ kqml: { port: 0, peers: { lab: { url: `tcp://127.0.0.1:${lab.address().port}` } } } });
  await site.deploy('gateway', site.sign(ECHO, { accept: ['*@lab'] }));
  const token = await site.say('token', 'create', 'reader', '--allow', 'read');
  const headers = { authorization: `Bearer ${/midge_\w+/.exec(token)[0]}` };
  const inbox = linesOf(Readable.fromWeb((await fetch(`${site.addresses.url}/v1/inbox/stream`, { headers })).body));

  const called = once(lab, 'connection');
  await site.tell({ performative: 'subscribe', receivers: ['stock@lab'], content: '(price ?x)', replyWith: 's' }, 0);
  const [outward] = await called;
  expect(await linesOf(outward).next()).toBe(
    '(subscribe :sender ops :receiver stock :reply-with s :content (price ?x))',
  );
  for (const price of ['(price 1)', '(price 2)']) {
    outward.write(`(tell :sender stock :receiver ops :in-reply-to s :content ${price})`);
    expect(JSON.parse(await inbox.next()).message).toMatchObject({ sender: 'stock@lab', content: price });
  }
  await site.api.call('DELETE', 'tokens/reader');
  outward.write('(tell :sender stock :receiver ops :in-reply-to s :content secret)');
  await inbox.ended;
  expect(inbox.all).toHaveLength(2);

  const socket = connect(Number(new URL(site.addresses.kqml).port), '127.0.0.1');
  const answers = linesOf(socket);
  for (const [sent, answer] of [
    [
      '(achieve :sender joe :receiver probe :reply-with q :content (on pump))',
      /^\(tell :sender probe :receiver joe :in-reply-to q :content \(on pump\)\)$/,
    ],
    ['(achieve :sender ops@gateway :receiver probe)', /^\(error .*may send as/],
    ['(standby :sender joe :reply-with 7)', /^\(error :receiver joe :in-reply-to 7 :content .*no meaning/],
    ['(error :content what) (achieve :sender joe :receiver nobody)', /^\(sorry .*not-found/],
    ['hello', /^\(error .*starts with/],
  ]) {
    socket.write(sent);
    expect(await answers.next()).toMatch(answer);
  }
  await answers.ended;
});

test('chosen agents are on MQTT topics, in both directions', async () => {
  const [site, broker] = [new BridgedSite(), await Aedes.createBroker()];
  onTestFinished(() => broker.close());
  const url = `mqtt://127.0.0.1:${(await listening(broker.handle)).address().port}`;
  const [client, heard] = [await connectAsync(url), new Arrivals()];
  onTestFinished(() => client.endAsync(true));
  client.on('message', (topic, payload) => heard.all.push([topic, JSON.parse(payload)]));
  await client.subscribeAsync(['home/from/#', 'home/errors']);
  await client.publishAsync('home/to/gateway/probe', '{"content":"stale"}', { retain: true, qos: 1 });
  const gateway = await site.bridge({ mqtt: { url: `${url}?prefix=home`, agents: ['probe@*'] } });
  expect(await heard.next()).toMatchObject(['home/errors', { message: expect.stringMatching(/retained/) }]);
  for (const name of ['probe', 'other']) await site.deploy('gateway', site.sign(ECHO, { name, accept: ['*@mqtt'] }));

  for (const [agent, payload, topic, answer] of [
    [
      'probe',
      '{"content":{"on":true},"replyWith":"1"}',
      'from/gateway/probe',
      { content: { on: true }, inReplyTo: '1' },
    ],
    ['other', '{}', 'from/gateway/other', { performative: 'failure', content: { code: 'denied' } }],
    ['probe', '{"sender":"ops@gateway"}', 'errors', { code: 'denied' }],
    ['probe', 'on', 'errors', { code: 'bad-input' }],
  ]) {
    client.publish(`home/to/gateway/${agent}`, payload, { qos: 1 });
    expect(await heard.next()).toMatchObject([`home/${topic}`, answer]);
  }
  expect((await site.tell({ performative: 'inform', receivers: ['all@mqtt'] })).content.code).toBe('denied');

  await gateway.kill('SIGTERM');
  await client.subscribeAsync('shed/from/#');
  await client.publishAsync('shed/to/gateway/probe', '{}', { retain: true, qos: 1 });
  await client.subscribeAsync('shed/errors');
  await site.bridge({ mqtt: { url: `${url}?prefix=shed`, agents: ['probe@*'] } });
  expect((await heard.next())[0]).toBe('shed/errors');
  for (const prefix of ['home', 'shed'])
    await client.publishAsync(`${prefix}/to/gateway/probe`, JSON.stringify({ content: prefix }), { qos: 1 });
  expect(await heard.next()).toMatchObject(['shed/from/gateway/probe', { content: 'shed' }]);
});
