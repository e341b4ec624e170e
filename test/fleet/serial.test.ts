import { expect, test } from 'vitest';
import { SerialLink, SharedChannel } from '../support/links.ts';
import { sign, World } from '../support/world.ts';

const ECHO = sign('actions: { echo: (_, args) => args }');

async function expectEcho(world, name, size) {
  const args = { bytes: world.randomBytes(size) };
  expect(await world.gateway.call(`probe@${name}`, 'echo', args, {}, 3_600_000)).toEqual(args);
}

test.each([
  [{ baud: 1200, delay: 2000 }],
  [{ baud: 921_600, delay: 2000 }],
  [{ baud: 1200, bitErrorRate: 1e-3 }],
  [{ baud: 19_200, delay: 200, bitErrorRate: 1e-3 }],
  [{ baud: 115_200, delay: 2000, bitErrorRate: 1e-4 }],
  [{ baud: 1200, delay: 500 }, {}],
  [{ baud: 1200, delay: 500 }, { baud: 115_200 }],
  [
    { baud: 9600, delay: 100, bitErrorRate: 1e-4 },
    { baud: 9600, maxPacket: 64 },
  ],
])('one session carries 8 KB each way over %j, told %j', async (faults, settings = { baud: faults.baud }) => {
  const world = new World();
  const device = world.addDevice('a');
  const link = new SerialLink(world, device, faults, settings);
  await world.start();
  await world.install(device, ECHO);
  await expectEcho(world, 'a', 8000);
  expect(link.longestWrite).toBeLessThanOrEqual(settings.maxPacket ?? 4200);
  expect(world.gateway.log + device.log).not.toMatch(/offline|down/);
});

test.each([[{}], [{ bitErrorRate: 1e-4, delay: 50, maxPacket: 64, stations: 20 }]])(
  'twelve devices share one half-duplex channel without a collision, with %j',
  async (settings) => {
    const world = new World();
    const devices = Array.from({ length: 12 }, (_, index) => world.addDevice(`d${index}`));
    const channel = new SharedChannel(world, devices, settings);
    await world.start();
    for (const device of devices) {
      await world.install(device, ECHO);
      for (const content of [1, 2, 3])
        void device.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'], content });
    }
    devices[4].crash();
    await expectEcho(world, 'd11', 2000);
    await devices[4].reboot();
    await expectEcho(world, 'd4', 100);
    await world.until(() => devices.every(({ up }) => up.channel.outbox.count === 0));
    const inbox = await world.gateway.inbox();
    for (const { name } of devices.toSpliced(4, 1)) {
      expect(inbox.filter(({ sender }) => sender === `ops@${name}`).map(({ content }) => content)).toEqual([1, 2, 3]);
    }
    expect(channel.collisions).toBe(0);
  },
);

test('a clean line shows no errors for what was sent before the device was on', async () => {
  const world = new World();
  const device = world.addDevice('a');
  new SerialLink(world, device);
  await world.gateway.reboot();
  await world.pass(3000);
  await device.reboot();
  await world.pass(5000);
  expect(world.statusOf('a')).toMatchObject({ state: 'online', errorRate: 0 });
});

test('unused station numbers hold up a new channel for one short round', async () => {
  const world = new World();
  new SharedChannel(world, [world.addDevice('a')], { baud: 9600, delay: 50, stations: 12 });
  await world.start();
  expect(world.now).toBeLessThan(8000);
});

test('a shared channel recovers from a stranger that talks over everybody', async () => {
  const world = new World();
  const devices = [world.addDevice('a'), world.addDevice('b')];
  const channel = new SharedChannel(world, devices);
  await world.start();
  await world.install(devices[1], ECHO);
  for (let time = 0; time < 5000; time += 700)
    world.clock.after(time, () => channel.transmit({}, world.randomBytes(300)));
  await expectEcho(world, 'b', 3000);
  expect(channel.collisions).toBeGreaterThan(0);
});
