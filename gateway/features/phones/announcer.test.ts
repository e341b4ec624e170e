import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import multicastDns from 'multicast-dns';
import { expect, onTestFinished, test, vi } from 'vitest';
import { VirtualClock } from '../../../runtime/base/virtual-clock.ts';
import { Announcer, localNetworks } from './announcer.ts';

/* No multicast leaves these tests: one loopback address stands in for the group. */

const GROUP = '127.0.0.1';

async function announce(networks) {
  const socket = createSocket({ type: 'udp4', reuseAddr: true }).bind(0, GROUP);
  await once(socket, 'listening');
  const { port } = socket.address();
  const neighbour = multicastDns({ socket, port, bind: false, multicast: false, ip: GROUP });
  const heard = [];
  neighbour.on('response', ({ answers }) => heard.push(...answers));
  const clock = new VirtualClock(0, async () => undefined);
  const notices = [];
  const socketOptions = (address) => ({ interface: address, port, ip: GROUP, multicast: false });
  const announcer = new Announcer('relief.local', { list: () => networks, socketOptions }, clock, (text) =>
    notices.push(text),
  );
  onTestFinished(() => {
    announcer.close();
    neighbour.destroy();
  });
  /** A resolver that knows nothing of mDNS. */
  const lookUp = (name, address) => {
    const resolver = new Resolver({ timeout: 200, tries: 1 });
    resolver.setServers([`${address}:${port}`]);
    return resolver.resolve4(name).catch(({ code }) => code);
  };
  return { clock, heard, notices, lookUp, ask: (address) => neighbour.query('relief.local', 'A', { address, port }) };
}

test('the name is announced, is answered for in both ways, and follows the computer to a new address', async () => {
  const networks = ['127.0.0.2/8'];
  const { clock, heard, lookUp, ask } = await announce(networks);
  const record = (data) => ({ type: 'A', name: 'relief.local', flush: true, data });
  await expect.poll(() => heard).toMatchObject([record('127.0.0.2')]);
  await expect.poll(() => lookUp('Relief.LOCAL', '127.0.0.2')).toEqual(['127.0.0.2']);
  expect(await lookUp('printer.local', '127.0.0.2')).toBe('ETIMEOUT');

  networks[0] = '127.0.0.3/8';
  await clock.advance(3000);
  await expect.poll(() => heard.slice(1)).toMatchObject([record('127.0.0.3')]);
  ask('127.0.0.3');
  await expect.poll(() => heard.slice(2)).toMatchObject([record('127.0.0.3')]);
  expect(await lookUp('relief.local', '127.0.0.2')).toBe('ECONNREFUSED');
});

test('an asker on another network is not given an address that it cannot reach', async () => {
  const { heard, lookUp } = await announce(['127.0.5.2/24']);
  await expect.poll(() => heard).toHaveLength(1);
  expect(await lookUp('relief.local', '127.0.5.2')).toBe('ETIMEOUT');
});

test('a question that names no port to answer at is passed over', async () => {
  const socket = createSocket('udp4').bind(0, GROUP);
  await once(socket, 'listening');
  const { port } = socket.address();
  const socketOptions = () => ({ socket, port, ip: GROUP, bind: false, multicast: false });
  const clock = new VirtualClock(0, async () => undefined);
  const announcer = new Announcer('relief.local', { list: () => ['127.0.0.2/8'], socketOptions }, clock, () => 0);
  onTestFinished(() => announcer.close());
  await once(socket, 'message');
  const send = vi.spyOn(socket, 'send');
  const question = Buffer.from('\0\0\0\0\0\x01\0\0\0\0\0\0\x06relief\x05local\0\0\x01\0\x01');
  for (const from of [0, port]) socket.emit('message', question, { address: GROUP, port: from });
  await once(socket, 'message');
  expect(send.mock.calls.map((call) => call[3])).toEqual([port]);
});

test('a gateway on loopback announces on no network', () => {
  expect(localNetworks('127.0.0.1').list()).toEqual([]);
});
