import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { SocketListener } from '../../gateway/features/phones/socket-listener.ts';
import { VirtualClock } from '../../runtime/base/virtual-clock.ts';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { LONGEST_SILENCE, MAX_PACKET } from '../../runtime/link/transport.ts';
import { SocketTransport } from '../../runtime/platform/browser/socket-transport.ts';
import { listen } from '../../runtime/platform/node/listen.ts';

/** One end of the link, with its own clock, and all that it has been told. */
async function endOf(create) {
  const clock = new VirtualClock(0, async () => undefined);
  const end = { clock, transport: create(clock), news: [], packets: [], path: undefined };
  const note = (what) => (path, packet) => {
    end.path = path;
    if (packet) end.packets.push(packet.length);
    else end.news.push(what);
  };
  await end.transport.start({ up: note('up'), down: note('down'), ready: note('ready'), packet: note() });
  onTestFinished(() => end.transport.close());
  return end;
}

const GATEWAY_KEY = new Uint8Array(32);

async function link(wanted = fingerprintOf(GATEWAY_KEY)) {
  const server = createServer();
  const streams = [];
  server.on('connection', (stream) => streams.push(stream));
  const url = `ws://127.0.0.1:${await listen(server, '127.0.0.1', 0, '')}/phone/link?gateway=${wanted}`;
  onTestFinished(() => void server.close());
  const gateway = await endOf((clock) => new SocketListener(clock, GATEWAY_KEY));
  gateway.transport.listenOn(server);
  const sockets = [];
  const open = () => sockets[sockets.push(new WebSocket(url).on('error', () => undefined)) - 1];
  const answers = [];
  const phone = await endOf((clock) => new SocketTransport(open, clock, (isAnother) => answers.push(isAnother)));
  await expect.poll(() => phone.news[0]).toBe('up');
  return { gateway, phone, sockets, streams, answers };
}

test('a phone that wants another gateway is told so, and is not served', async () => {
  const { gateway, phone, answers } = await link('0123456789abcdef');
  await expect.poll(() => answers).toEqual([true]);
  expect([phone.news, gateway.news]).toEqual([['up', 'down'], []]);
});

test('a quiet socket stays, and one that has gone deaf without closing is replaced', async () => {
  const { gateway, phone, sockets, streams } = await link();
  for (let probe = 0; probe < 3; probe++) await Promise.all([once(sockets[0], 'message'), phone.clock.advance(10_000)]);
  expect([phone.news, phone.packets, gateway.packets]).toEqual([['up'], [], []]);
  streams[0].pause();
  await phone.clock.advance(21_000);
  await expect.poll(() => phone.news).toEqual(['up', 'down', 'up']);
  phone.path.send(Uint8Array.of(1, 2));
  await expect.poll(() => gateway.packets).toEqual([2]);
});

test('the gateway drops a socket that is silent, or that sends more than a packet', async () => {
  const { gateway, phone } = await link();
  await gateway.clock.advance(LONGEST_SILENCE);
  await expect.poll(() => phone.news).toEqual(['up', 'down']);
  await phone.clock.advance(500);
  await expect.poll(() => phone.news.at(-1)).toBe('up');
  phone.path.send(new Uint8Array(MAX_PACKET + 1));
  await expect.poll(() => gateway.news).toEqual(['down', 'down']);
  expect(gateway.packets).toEqual([]);
});

test('a phone that does not read costs the gateway a bounded buffer, and is served again once it reads', async () => {
  const { gateway, phone, sockets, streams } = await link();
  phone.path.send(Uint8Array.of(1));
  await expect.poll(() => gateway.packets).toEqual([1]);
  sockets[0].pause();
  for (let count = 0; count < 1000; count++) gateway.path.send(new Uint8Array(MAX_PACKET));
  expect([gateway.path.isReady, streams[0].writableLength < 4 * MAX_PACKET]).toEqual([false, true]);
  sockets[0].resume();
  await expect.poll(() => gateway.clock.advance(20).then(() => gateway.news)).toEqual(['ready']);
});
