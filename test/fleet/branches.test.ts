import { expect, test } from 'vitest';
import { KiB, MiB } from '../../runtime/base/units.ts';
import { Cluster } from '../support/branches.ts';
import { PacketLink } from '../support/links.ts';
import { sign, World } from '../support/world.ts';

/** A device on a gateway that does not lead. */
async function onABranch() {
  const world = new World();
  new Cluster(world, 1);
  const [branch] = world.branches;
  world.nextAnswerer = () => branch;
  const device = world.addDevice('pi');
  const link = new PacketLink(world, device);
  await world.start();
  await world.install(device, sign('state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count }'));
  await world.pass(1000);
  const tell = (content, priority) =>
    world.run(device.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'], content, priority }));
  const heard = async () => (await world.gateway.inbox()).map(({ content }) => content);
  return { world, branch, device, link, tell, heard };
}

test("while there is no lead, a branch stores and acknowledges its device's messages, and the next lead takes them", async () => {
  const { world, device, tell, heard } = await onABranch();
  world.gateway.crash();
  for (const number of [1, 2, 3]) await tell(number);
  await world.until(() => device.up.channel.outbox.count === 0, 1000);
  await world.gateway.reboot();
  await world.pass(2000);
  expect([await heard(), world.statusOf('pi').gateway]).toEqual([[1, 2, 3], 'http://branch-0']);
  expect(await world.gateway.call('probe@pi', 'add')).toBe(1);
});

test('a gateway that runs alone from the same data takes what was on its way', async () => {
  const { world, branch, device, tell, heard } = await onABranch();
  world.gateway.crash();
  await tell('in transit');
  await world.until(() => device.up.channel.outbox.count === 0);
  branch.crash();
  await world.gateway.reboot();
  await world.pass(1000);
  expect(await heard()).toEqual(['in transit']);
});

test('past 8 MiB that no lead has read, messages stay on the device', async () => {
  const { world, device, tell, heard } = await onABranch();
  world.gateway.crash();
  const size = 200 * KiB;
  let sent = 0;
  for (; device.up.channel.outbox.count === 0 && sent < 200; sent++) {
    await tell([sent, new Uint8Array(size)]);
    await world.pass(1000);
  }
  expect(Math.round((sent * size) / MiB)).toBe(8);
  await world.gateway.reboot();
  await world.until(() => device.up.channel.outbox.count === 0);
  await world.pass(1000);
  expect((await heard()).map(([number]) => number)).toEqual(Array.from({ length: sent }, (_, number) => number));
});

test('a device gets no more than 64 messages ahead of the lead, and holds up none of its own urgent ones', async () => {
  const { world, device, tell, heard } = await onABranch();
  world.gateway.crash();
  const numbers = Array.from({ length: 100 }, (_, number) => number);
  for (const number of numbers) await tell(number);
  await tell('urgent', 'urgent');
  await world.pass(60_000);
  expect(device.up.channel.outbox.count).toBe(100 - 64);
  await world.gateway.reboot();
  await world.pass(2000);
  expect(await heard()).toEqual(numbers.toSpliced(64, 0, 'urgent'));
});

test('a command whose deadline passes while a branch holds it is not carried out', async () => {
  const { world, link } = await onABranch();
  link.isCut = true;
  await world.gateway.ask('probe@pi', 'add', {}, { replyBy: world.clock.wall() + 3000 }, 0);
  await world.pass(5000);
  link.isCut = false;
  expect(await world.gateway.call('probe@pi', 'add')).toBe(1);
});

test('a device that is removed loses its session on a branch, and is told why', async () => {
  const { world, device } = await onABranch();
  world.gateway.up.fleet.remove('pi');
  await world.until(() => device.log.includes('removed from the fleet'), 5000);
  expect(await world.gateway.disk.range('gateway', 'owner/', '', 10)).toEqual([]);
});

test('nothing is left in the database by a branch that has gone', async () => {
  const { world, branch } = await onABranch();
  branch.crash();
  await world.gateway.ask('probe@pi', 'add', {}, {}, 0);
  await world.until(() => world.statusOf('pi').state === 'offline', 5000);
  await world.pass(1000);
  expect([await world.gateway.disk.range('gateway', 'relay/', '', 10), world.statusOf('pi').queued]).toEqual([[], 1]);
});
