import { once } from 'node:events';
import { createServer } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { Aedes } from 'aedes';
import { expect, onTestFinished, test } from 'vitest';
import { VirtualClock } from '../../../base/virtual-clock.ts';
import { GROUPS, groupOf } from '../../../link/topics.ts';
import { brokerAt } from './broker-address.ts';
import { Pacer } from './pacer.ts';
import { MqttTransport } from './transport.ts';

const gatewayKey = new Uint8Array(32);
const keys = [1, 2, 3].map((byte) => new Uint8Array(32).fill(byte));

/** A broker that notes the most filters that it sees in one packet, and on one connection. */
async function countingBroker() {
  const aedes = await Aedes.createBroker();
  const most = { inPacket: 0, onConnection: 0 };
  const count = (filters, client) => {
    most.inPacket = Math.max(most.inPacket, filters.length);
    most.onConnection = Math.max(most.onConnection, Object.keys(client.subscriptions).length);
  };
  aedes.on('subscribe', count).on('unsubscribe', (filters, client) => client.closed || count(filters, client));
  const server = createServer(aedes.handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => [aedes, server].map((part) => part.close()));
  return { most, address: `mqtt://127.0.0.1:${server.address().port}` };
}

async function started(address, role) {
  const transport = new MqttTransport(address, { gatewayKey, ...role });
  const seen = { up: [], down: [], packets: [], ready: 0 };
  onTestFinished(() => transport.close());
  await transport.start({
    up: (path) => seen.up.push(path),
    down: (path) => seen.down.push(path),
    packet: (path, packet) => seen.packets.push({ path, byte: packet[0] }),
    ready: () => seen.ready++,
    notice: () => undefined,
  });
  return { transport, ...seen, seen };
}

const groupsIn = (paths) => paths.map(({ id }) => id.slice(-2)).sort();

test("a gateway that shares a fleet keeps to AWS IoT's 8 filters a packet and 50 a connection", async () => {
  const { address, most } = await countingBroker();
  const { transport, up, down, packets } = await started(address, { isShared: true });
  transport.serve(GROUPS);
  await expect.poll(() => groupsIn(up)).toEqual(GROUPS);
  const own = groupOf(keys[0]);
  transport.serve([own]);
  const device = await started(address, { device: { publicKey: keys[0], password: '' } });
  await expect.poll(() => device.up).toHaveLength(1);
  device.up[0].send(Uint8Array.of(7));
  await expect.poll(() => packets).toMatchObject([{ byte: 7 }]);
  expect([groupsIn(down), most]).toEqual([GROUPS.filter((group) => group !== own), { inPacket: 8, onConnection: 43 }]);
});

test.each(['', '?rate=100'])('a gateway nudges only the groups that it has devices in (%s)', async (settings) => {
  const { address } = await countingBroker();
  const { up } = await started(address + settings, { deviceKeys: () => keys });
  await expect.poll(() => groupsIn(up)).toEqual(keys.map(groupOf).sort());
});

test('under a limit on publishes, a path waits for room, and its packets arrive in order', async () => {
  const { address } = await countingBroker();
  const gateway = await started(address, {});
  await expect.poll(() => gateway.up).toHaveLength(256);
  const { up, seen } = await started(`${address}?rate=100`, { device: { publicKey: keys[0], password: '' } });
  await expect.poll(() => up).toHaveLength(1);
  const bytes = [...Array(20).keys()];
  for (const byte of bytes) up[0].send(Uint8Array.of(byte));
  expect(up[0].isReady).toBe(false);
  await expect.poll(() => [gateway.packets.map(({ byte }) => byte), seen.ready]).toEqual([bytes, 1]);
});

test.each([2, 10, 100, 1000])('no second holds more than %i publishes', async (rate) => {
  const clock = new VirtualClock(0, () => setImmediate());
  const pacer = new Pacer(clock, rate);
  const times = [];
  const publish = () => pacer.run(() => times.push(clock.monotonic()));
  // The worst case is a burst at the very end of a period.
  publish();
  await clock.advance(99);
  for (let count = 1; count < 3 * rate; count++) publish();
  await clock.advance(6000);
  expect(times).toHaveLength(3 * rate);
  expect(times.filter((time, index) => times[index + rate] - time < 1000)).toEqual([]);
});

test.each([
  ['mqtts://a1b2-ats.iot.eu-west-1.amazonaws.com', 100],
  ['mqtts://a1b2.ats.iot.cn-north-1.amazonaws.com.cn', 100],
  ['mqtts://iot.example.org?rate=100', 100],
  ['mqtts://ec2-1-2-3-4.eu-west-1.compute.amazonaws.com', undefined],
])('the limit of %s is %s', (address, rate) => {
  expect(brokerAt(address).rate).toBe(rate);
});
