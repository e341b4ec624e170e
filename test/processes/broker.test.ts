import { once } from 'node:events';
import { connect } from 'node:net';
import { connectAsync } from 'mqtt';
import { expect, onTestFinished, test } from 'vitest';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { toHex } from '../../runtime/encoding/bytes.ts';
import { brokerPasswordOf, inviteIdOf, parseJoinToken } from '../../runtime/link/join-token.ts';
import { Topics } from '../../runtime/link/topics.ts';
import { randomBytes } from '../../runtime/platform/node/system.ts';
import { keyPairFrom } from '../../runtime/platform/node/x25519.ts';
import { Site } from '../support/site.ts';

const OTHER = '00/00000000000000';

async function setUp() {
  const site = new Site();
  await site.gateway();
  const { gatewayKey, secret } = parseJoinToken(await site.token('pi'));
  const own = keyPairFrom(randomBytes(32));
  const id = fingerprintOf(own.publicKey);
  const login = {
    clientId: id,
    username: toHex(own.publicKey),
    password: `${brokerPasswordOf(own, gatewayKey)}.${inviteIdOf(secret)}`,
  };
  const open = async (options) => {
    const client = await connectAsync(site.addresses.mqtt, { reconnectPeriod: 0, ...options });
    onTestFinished(() => client.endAsync(true));
    return client;
  };
  const topics = new Topics('midge', gatewayKey);
  return { site, id, login, open, topics, own: topics.of(own.publicKey) };
}

test('strangers cannot use the embedded broker', async () => {
  const { login, open } = await setUp();
  const [proof, invite] = login.password.split('.');
  const attempts = [
    {},
    { username: 'gateway', password: 'guess' },
    { ...login, password: proof },
    { ...login, password: `${'0'.repeat(32)}.${invite}` },
    { ...login, username: '0'.repeat(64) },
    { ...login, clientId: 'somebody-else' },
  ];
  for (const attempt of attempts) await expect(open(attempt)).rejects.toThrow(/Not authorized/);
});

test("a client of the embedded broker reaches only its own device's topics", async () => {
  const { id, login, open, topics, own } = await setUp();
  const client = await open(login);
  for (const topic of [
    '#',
    '$SYS/#',
    topics.down('+'),
    topics.down(`${id.slice(0, 2)}/+`),
    topics.down(OTHER),
    own.publishesTo,
  ]) {
    await expect(client.subscribeAsync(topic)).rejects.toThrow();
  }
  await client.subscribeAsync(own.subscribesTo);
  client.publish(own.publishesTo, Buffer.alloc(20, 0x80));
  // The gateway answers data that it cannot read with a nudge.
  expect((await once(client, 'message'))[1]).toEqual(Buffer.of(3));
  for (const topic of ['anything', topics.up(OTHER), ...own.subscribesTo]) {
    const trespasser = await open({ ...login, clientId: `${id}-${topic.length}` });
    trespasser.publish(topic, 'x');
    await once(trespasser, 'close');
  }
});

test('a huge packet from a stranger is cut off before it is buffered', async () => {
  const { site } = await setUp();
  const socket = connect(Number(new URL(site.addresses.mqtt).port), '127.0.0.1').on('error', () => undefined);
  const closed = new Promise((resolve) => socket.on('close', resolve));
  // CONNECT, claiming 256 MB.
  socket.write(Buffer.of(0x10, 0xff, 0xff, 0xff, 0x7f));
  let megabytes = 0;
  while (megabytes < 200 && !(await new Promise((written) => socket.write(Buffer.alloc(1 << 20), written))))
    megabytes++;
  await closed;
  expect(megabytes).toBeLessThan(32);
});

test('idle connections past the limit are dropped, oldest first, and keep no device out', async () => {
  const { site, login, open } = await setUp();
  const { port } = new URL(site.addresses.mqtt);
  const early = await open(login);
  const idle = [];
  onTestFinished(() => idle.map((socket) => socket.destroy()));
  while (idle.length < 1030) {
    idle.push(
      connect(port, '127.0.0.1')
        .on('error', () => undefined)
        .resume(),
    );
    await once(idle.at(-1), 'connect');
  }
  const late = await open({ ...login, clientId: `${login.clientId}-2` });
  await expect
    .poll(() => idle.slice(0, 8).map(({ closed }) => closed), { timeout: 5000 })
    .toEqual([...Array(7).fill(true), false]);
  expect([early.connected, late.connected]).toEqual([true, true]);
});
