import { describe, expect, test } from 'vitest';
import { Cluster } from '../support/branches.ts';
import { MailSystem, PacketLink, SerialLink } from '../support/links.ts';
import { MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';
import { DAY, sign } from '../support/world.ts';

const ADD = { performative: 'request', content: { action: 'add' } };
const STEPS = [-2 * MINUTE, 2 * MINUTE, -40 * DAY, 40 * DAY];
const ASKER = sign(
  `actions: { ask(ctx, { timeout }) { ctx.request('probe@gateway', { action: 'add' }, { timeout }).catch(() => 0); } }`,
  { name: 'asker', grants: ['send:*'] },
);

async function start(kind = 'packets') {
  const fleet = new OperatedFleet();
  if (kind === 'a branch') {
    new Cluster(fleet, 1);
    fleet.nextAnswerer = () => fleet.branches[0];
  }
  const device = fleet.plugIn('pi', {}, kind === 'a serial line' ? SerialLink : PacketLink);
  if (kind === 'mail too') new MailSystem(fleet).serve(device);
  await fleet.start();
  await fleet.deploy(release('1.0.0', '', { accept: ['operators', '*'] }), 'pi,gateway', { probation: 0 });
  await fleet.pass(5000);
  const add = (expires, wait = 0, to = 'probe@pi') =>
    fleet.post('messages', { message: { ...ADD, receivers: [to] }, expires, wait });
  const answers = async () => (await fleet.gateway.inbox()).map(({ content }) => content.code ?? content);
  return { fleet, device, gateway: fleet.gateway, link: fleet.links.pi, add, answers };
}

describe.each(STEPS)("when the gateway's clock steps by %i ms", (step) => {
  test.each(['packets', 'a serial line', 'a branch'])(
    'the next command over %s runs in time, or not at all',
    async (kind) => {
      const { fleet, device, gateway, add, answers } = await start(kind);
      gateway.clockError = step;
      expect((await add(3000, MINUTE)).reply.content).toBe(1);
      await fleet.run(device.node.host.stop('probe'));
      await add(2000);
      await fleet.pass(3000);
      await fleet.run(device.node.host.start('probe'));
      await fleet.pass(1000);
      expect([await answers(), gateway.log]).toEqual([['expired'], expect.not.stringContaining('offline')]);
    },
  );

  test.each(['pi', 'gateway'])('a command in a mailbox on %s keeps the time that it had left', async (name) => {
    const { fleet, device, gateway, add, answers } = await start();
    const { host } = { pi: device, gateway }[name].node;
    await fleet.run(host.stop('probe'));
    for (const expires of [5000, MINUTE]) await add(expires, 0, `probe@${name}`);
    await fleet.pass(1000);
    gateway.clockError = step;
    await fleet.pass(10_000);
    await fleet.run(host.start('probe'));
    await fleet.pass(1000);
    for (const box of [gateway, device]) await box.reboot();
    await fleet.pass(5000);
    expect(await answers()).toEqual(['expired', 1]);
  });

  test.each(['before', 'after'])('so does one on a device that has rebooted just %s', async (moment) => {
    const { fleet, device, gateway, add, answers } = await start();
    await fleet.run(device.node.host.stop('probe'));
    for (const expires of [10_000, MINUTE]) await add(expires);
    await fleet.pass(1000);
    await (moment === 'before' ? device.reboot() : device.crash());
    await fleet.pass(2000);
    gateway.clockError = step;
    if (moment === 'after') await device.reboot();
    gateway.node.services.time.review();
    await fleet.pass(20_000);
    await fleet.run(device.node.host.start('probe'));
    await fleet.pass(1000);
    expect(await answers()).toEqual(['expired', 1]);
  });

  test('so does one that waits at the gateway, or has gone into a dead link', async () => {
    const { fleet, gateway, link, add, answers } = await start();
    link.isCut = true;
    for (const expires of [5000, 90_000]) await add(expires);
    await fleet.cut('pi');
    for (const expires of [5000, 70_000]) await add(expires);
    gateway.clockError = step;
    await fleet.pass(10_000);
    link.isCut = false;
    await fleet.device('pi').reboot();
    await fleet.pass(5000);
    expect((await answers()).sort()).toEqual([1, 2, 'expired', 'expired']);
  });

  test("so does a device's own request, which waits for the link", async () => {
    const { fleet, device, gateway, link } = await start();
    await fleet.install(device, ASKER);
    link.isCut = true;
    for (const timeout of [2000, 90_000]) await device.call('asker@pi', 'ask', { timeout });
    gateway.clockError = step;
    await fleet.pass(5000);
    link.isCut = false;
    await fleet.pass(MINUTE);
    expect(await gateway.call('probe@gateway', 'add')).toBe(2);
  });

  test('deadlines hold both ways for a device that has fallen back to mail, and once it is back', async () => {
    const { fleet, device, gateway, link, add, answers } = await start('mail too');
    await fleet.install(device, ASKER);
    link.isCut = true;
    await fleet.until(() => fleet.statusOf('pi').state === 'by-mail' && !device.up.link);
    gateway.clockError = step;
    expect((await add(30_000, MINUTE)).reply.content).toBe(1);
    // A mail takes two seconds.
    expect((await add(1500, MINUTE)).reply.content.code).toBe('expired');
    for (const timeout of [1500, 30_000]) await device.call('asker@pi', 'ask', { timeout });
    await fleet.run(device.node.host.stop('probe'));
    await add(5 * MINUTE);
    await fleet.pass(10_000);
    expect(await gateway.call('probe@gateway', 'add')).toBe(2);
    await fleet.mend('pi');
    await fleet.pass(3 * MINUTE);
    expect(await answers()).toEqual([]);
    await fleet.pass(2 * MINUTE);
    expect(await answers()).toEqual(['expired']);
  });
});

test.each(STEPS)("a step of the device's own clock by %i ms changes nothing", async (step) => {
  const { fleet, device, add, answers } = await start();
  await fleet.run(device.node.host.stop('probe'));
  for (const expires of [2000, MINUTE]) await add(expires);
  await fleet.pass(100);
  device.clockError = step;
  await add(10_000);
  await fleet.pass(5000);
  await fleet.run(device.node.host.start('probe'));
  await fleet.pass(1000);
  expect(await answers()).toEqual(['expired', 1, 2]);
});

/** Makes it as if a machine had been suspended: its monotonic clock has missed that time. */
function suspend({ node }, milliseconds) {
  const { clock } = node.services;
  const { monotonic } = clock;
  Object.assign(clock, { monotonic: () => monotonic() - milliseconds, slept: () => milliseconds });
}

test('a command that came due while its device was suspended does not run', async () => {
  const { fleet, device, link, add, answers } = await start();
  link.isCut = true;
  await add(2000);
  await fleet.pass(10_000);
  suspend(device, 10_000);
  link.isCut = false;
  await fleet.pass(MINUTE);
  expect(await answers()).toEqual(['expired']);
});

test("nor does one that was in the device's mailbox, though the link is still down", async () => {
  const { fleet, device, link, add, answers } = await start();
  await fleet.run(device.node.host.stop('probe'));
  for (const expires of [5 * MINUTE, 20 * MINUTE]) await add(expires);
  await fleet.pass(1000);
  link.isCut = true;
  device.clockError = fleet.gateway.clockError = 10 * MINUTE;
  for (const { node } of [device, fleet.gateway]) node.services.clock.slept = () => 10 * MINUTE;
  await fleet.run(device.node.host.start('probe'));
  await fleet.pass(1000);
  link.isCut = false;
  await fleet.pass(MINUTE);
  expect(await answers()).toEqual(['expired', 1]);
});

test('the time for which a gateway was suspended is not taken for a step', async () => {
  const { fleet, gateway, add, answers } = await start();
  await fleet.cut('pi');
  await add(MINUTE);
  gateway.clockError = 10 * MINUTE;
  gateway.node.services.clock.slept = () => 10 * MINUTE;
  await fleet.device('pi').reboot();
  await fleet.mend('pi');
  expect(await answers()).toEqual(['expired']);
});

test('a clock that catches up after a boot gives no more time to a command from before it', async () => {
  const { fleet, gateway, add, answers } = await start();
  await fleet.cut('pi');
  await add(MINUTE);
  gateway.crash();
  await fleet.pass(10 * MINUTE);
  gateway.clockError = -10 * MINUTE;
  await gateway.reboot();
  gateway.clockError = 0;
  await fleet.mend('pi');
  expect(await answers()).toEqual(['expired']);
});
