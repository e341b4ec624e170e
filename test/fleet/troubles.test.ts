import { describe, expect, test } from 'vitest';
import { describePhase } from '../../cli/fleet/agent-text.ts';
import { metricsOf } from '../../gateway/features/metrics/metrics.ts';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { PacketType } from '../../runtime/link/packet.ts';
import { LOSSES } from '../../runtime/store/damage.ts';
import { Cluster } from '../support/branches.ts';
import { MailSystem, PacketLink } from '../support/links.ts';
import { MINUTE, OperatedFleet } from '../support/operated-fleet.ts';
import { DAY, sign } from '../support/world.ts';

const HOUR = 60 * MINUTE;

/** Its tick fails while `isBroken` holds of the seconds since 1970 and its state. */
const pump = (isBroken = 'ctx.state.isBroken', version = '1.0.0') =>
  sign(
    `state: { isBroken: false },
    start(ctx) { ctx.every('tick', 1000); },
    timers: { tick(ctx) { const seconds = Date.now() / 1000; if (${isBroken}) throw new Error('no reading'); } },
    actions: { set(ctx, { isBroken }) { ctx.state.isBroken = isBroken; } }`,
    { version },
  );

const alertsOf = async (fleet) => (await fleet.get('alerts')).map(({ device, text }) => `${device} | ${text}`);
const gauge = async (fleet, name) =>
  Number(new RegExp(`^midge_${name} (\\d+)$`, 'm').exec(await metricsOf(fleet.gateway.up))[1]);

describe('an agent that keeps failing', () => {
  const REASON = '"tick" ended with handler-error: no reading';

  async function withPump(to = 'pi', bundle = pump()) {
    const fleet = await OperatedFleet.of({ pi: '' });
    await fleet.deploy(bundle, to, { probation: 0 });
    const set = (isBroken) => fleet.gateway.call(`probe@${to}`, 'set', { isBroken });
    const shown = async () => {
      const { devices, agents } = await fleet.get('devices');
      return describePhase([...agents, ...devices[0].agents][0]);
    };
    return { fleet, device: fleet.device('pi'), set, shown };
  }

  test.each(['pi', 'gateway'])('on %s is shown so, raises an alert each time, and is shown to recover', async (to) => {
    const { fleet, set, shown } = await withPump(to);
    for (const episodes of [1, 2]) {
      await set(true);
      await fleet.pass(10_000);
      expect([await shown(), await gauge(fleet, 'agents_in_trouble')]).toEqual([`failing: ${REASON}`, 1]);
      expect(await alertsOf(fleet)).toEqual(Array(episodes).fill(`${to} | probe@${to} keeps failing: ${REASON}`));
      await set(false);
      await fleet.pass(2 * MINUTE);
      expect([await shown(), await gauge(fleet, 'agents_in_trouble')]).toEqual(['started', 0]);
    }
  });

  test('costs no bytes and no writes while it goes on', async () => {
    const { fleet, device, set } = await withPump();
    await set(true);
    await fleet.pass(10_000);
    const [commits, packets] = [device.commits + fleet.gateway.commits, fleet.links.pi.packets.length];
    await fleet.pass(3 * MINUTE);
    expect([device.commits + fleet.gateway.commits, fleet.links.pi.packets.length]).toEqual([commits, packets]);
  });

  test('on and off raises a few alerts, and not one each time', async () => {
    const { fleet } = await withPump('pi', pump('seconds % 100 > 90'));
    await fleet.pass(HOUR / 2);
    expect((await alertsOf(fleet)).length).toBe(3);
  });

  test('is not taken to have recovered because either end has restarted', async () => {
    const { fleet, device, set, shown } = await withPump();
    await set(true);
    await fleet.pass(10_000);
    for (const box of [device, fleet.gateway]) await box.reboot();
    expect(device.node.host.status('probe').failing).toBe(REASON);
    await fleet.pass(2 * MINUTE);
    expect([await shown(), (await alertsOf(fleet)).length]).toEqual([`failing: ${REASON}`, 1]);
    await set(false);
    await fleet.pass(MINUTE);
    expect(await shown()).toBe('started');
  });

  test('starts clean with a new version', async () => {
    const { fleet, set, shown } = await withPump();
    await set(true);
    await fleet.pass(10_000);
    await fleet.deploy(pump('false', '1.0.1'), 'pi', { probation: 0 });
    expect(await shown()).toBe('started');
  });
});

test('an agent that cannot start after a restart raises one alert', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  const device = fleet.device('pi');
  // With no rollout behind it, so that the gateway cannot send the bundle again.
  await fleet.install(device, pump());
  const { bundle } = device.node.host.status('probe');
  device.node.services.journal.delete(`bundle/${bundle}`);
  await fleet.pass(100);
  for (const _ of [1, 2]) {
    await device.reboot();
    await fleet.pass(5000);
  }
  expect(await alertsOf(fleet)).toEqual([expect.stringMatching(/^pi \| probe@pi is not running: .*bundle/)]);
  expect(await gauge(fleet, 'agents_in_trouble')).toBe(1);
});

describe.each(['one gateway', 'several gateways'])('with %s', (size) => {
  async function start(...names) {
    const fleet = new OperatedFleet();
    if (size !== 'one gateway') {
      new Cluster(fleet, 1);
      fleet.nextAnswerer = () => fleet.branches[0];
    }
    for (const name of names) fleet.plugIn(name);
    const spares = fleet.devices.splice(1);
    await fleet.start();
    await fleet.deploy(pump(), 'pi', { probation: 0 });
    return [fleet, fleet.devices[0], ...spares];
  }

  test('a full disk raises one alert, through a restart of the gateway, and is shown until it is over', async () => {
    const [fleet, device] = await start('pi');
    device.isDiskFull = true;
    await fleet.gateway.ask('probe@pi', 'set', { isBroken: false }, {}, 2000);
    const alerts = [expect.stringMatching(/^pi \| pi: .*no space left on device/)];
    expect([await alertsOf(fleet), await gauge(fleet, 'devices_in_trouble')]).toEqual([alerts, 1]);
    await fleet.gateway.reboot();
    await fleet.pass(2 * MINUTE);
    expect([await alertsOf(fleet), fleet.statusOf('pi').problem]).toEqual([
      alerts,
      expect.stringContaining('no space'),
    ]);
    device.isDiskFull = false;
    await fleet.pass(MINUTE);
    expect([fleet.statusOf('pi').problem, await gauge(fleet, 'devices_in_trouble')]).toEqual([null, 0]);
  });

  test('two devices with one key are diagnosed as that, and nobody is said to be restored', async () => {
    const [fleet, original, copy] = await start('pi', 'pi');
    const talk = async (device) => {
      for (const _ of [1, 2, 3])
        await fleet.run(device.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'] }));
      await fleet.gateway.ask('probe@pi', 'set', { isBroken: false });
    };
    Object.assign(copy, { token: original.token, disk: await original.backup() });
    await talk(original);
    await copy.reboot();
    for (const device of [copy, original, copy, original]) await talk(device);
    await fleet.pass(6 * MINUTE);
    const diagnosis = expect.stringMatching(/^(pi \| )?two devices are using the key of pi: [^\n]*$/);
    expect([fleet.statusOf('pi').problem, await alertsOf(fleet)]).toEqual([diagnosis, [diagnosis]]);
    expect(fleet.gateway.log + original.log).not.toContain('this node has been restored');
  });

  test('after a crash, the last contact is said to be unknown until there is another', async () => {
    const [fleet, device] = await start('pi');
    await fleet.pass(3 * MINUTE);
    await fleet.gateway.ask('probe@pi', 'set', { isBroken: false });
    const answeredAt = fleet.clock.wall();
    await fleet.pass(10 * MINUTE);
    for (const box of [device, ...fleet.branches]) box.crash();
    await fleet.gateway.reboot();
    const { state, lastContact, lastContactAfter } = fleet.statusOf('pi');
    expect([state, lastContact, Math.round((answeredAt - Date.parse(lastContactAfter)) / 10_000)]).toEqual([
      'offline',
      null,
      0,
    ]);
    for (const box of [...fleet.branches, device]) await box.reboot();
    await fleet.pass(10_000);
    await fleet.run(device.up.close());
    await fleet.pass(6000);
    await fleet.gateway.reboot();
    expect(fleet.statusOf('pi')).toMatchObject({ lastContact: expect.any(String), lastContactAfter: null });
  });
});

test('two copies that are never on together are found out, and the diagnosis ends a day after the copy has gone', async () => {
  const fleet = new OperatedFleet();
  const [original, copy] = [fleet.addDevice('pi'), fleet.addDevice('pi')];
  for (const device of [original, copy]) new PacketLink(fleet, device);
  const shift = async (device, messages) => {
    await device.reboot();
    for (let sent = 0; sent < messages; sent++)
      await fleet.run(device.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'] }));
    await fleet.pass(5000);
    await fleet.run(device.up.close());
  };
  await fleet.gateway.reboot();
  await shift(original, 1);
  Object.assign(copy, { token: original.token, disk: await original.backup() });
  await shift(original, 9);
  await shift(copy, 1);
  await original.reboot();
  await fleet.pass(5000);
  expect(await alertsOf(fleet)).toEqual([expect.stringContaining('two devices are using the key of pi')]);
  expect(fleet.gateway.log).not.toContain('this node has been restored');
  await fleet.pass(DAY);
  expect(fleet.statusOf('pi').problem).toBeNull();
});

test('a copy that only the device has noticed raises an alert, and a failing agent no second one', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  await fleet.deploy(pump('true'), 'pi', { probation: 0 });
  await fleet.pass(10_000);
  await fleet.cut('pi');
  await fleet.gateway.ask('probe@pi', 'set', {}, {}, 100);
  // As a copy on the same MQTT topic would.
  const { outbox } = fleet.gateway.up.fleet.find('pi').channel;
  outbox.acknowledge(1, outbox.end(1));
  await fleet.mend('pi');
  expect(await alertsOf(fleet)).toEqual([
    expect.stringContaining('keeps failing'),
    expect.stringContaining('two devices'),
  ]);
});

test('a version whose bundle is lost during its probation has not failed it', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  const device = fleet.device('pi');
  const id = await fleet.deploy(pump(), 'pi');
  device.node.services.journal.delete(`bundle/${device.node.host.status('probe').bundle}`);
  await fleet.pass(100);
  await device.reboot();
  await fleet.pass(2 * MINUTE);
  expect([await fleet.progress(id), device.log]).toEqual([
    { state: 'complete', pi: 'done' },
    expect.not.stringContaining('failed its probation'),
  ]);
});

test("the gateway's own full disk raises an alert, which is kept once there is room", async () => {
  const fleet = await OperatedFleet.of({});
  fleet.gateway.isDiskFull = true;
  fleet.gateway.node.services.journal.put('anything', new Uint8Array(1));
  await fleet.pass(5000);
  fleet.gateway.isDiskFull = false;
  await fleet.pass(5000);
  await fleet.gateway.reboot();
  expect(await alertsOf(fleet)).toEqual([expect.stringMatching(/^gateway \| gateway: .*no space left/)]);
});

test.each([0, 1, 2])(
  'a device that has lost page %i of its outbox sends the rest, and is not called restored',
  async (lost) => {
    const fleet = await OperatedFleet.of({ pi: '' });
    const device = fleet.device('pi');
    await fleet.deploy(pump(), 'pi', { probation: 0 });
    await fleet.cut('pi');
    for (const content of [0, 1, 2])
      await fleet.run(device.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'], content }));
    device.crash();
    const [key] = (await device.disk.range('device', 'outbox/', '', 10))[lost];
    await device.disk.commit('device', await device.disk.claim('device'), [
      [key, undefined],
      [LOSSES.key, encodeCbor([key])],
    ]);
    await device.reboot();
    await fleet.mend('pi');
    expect((await fleet.gateway.inbox()).map(({ content }) => content)).toEqual([0, 1, 2].toSpliced(lost, 1));
    expect(await alertsOf(fleet)).toEqual([expect.stringContaining('messages that waited to go to gateway')]);
    expect(fleet.statusOf('pi')).toMatchObject({
      problem: expect.stringContaining('repaired'),
      agents: [{ name: 'probe' }],
    });
    expect(fleet.gateway.log + device.log).not.toContain('restored');
  },
);

test('a device that has only mail tells of its full disk, and of its end', async () => {
  const fleet = new OperatedFleet();
  const device = fleet.addDevice('far');
  new MailSystem(fleet).serve(device);
  await fleet.start();
  await fleet.pass(10_000);
  device.isDiskFull = true;
  device.node.services.journal.put('anything', new Uint8Array(1));
  await fleet.pass(MINUTE);
  expect(await alertsOf(fleet)).toEqual([expect.stringMatching(/^far \| far: .*no space left/)]);
  device.isDiskFull = false;
  await fleet.pass(2 * MINUTE);
  expect([fleet.statusOf('far').problem, (await alertsOf(fleet)).length]).toEqual([null, 1]);
});

test('a ping that comes late does not bring back a trouble that is over', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  const { troubles } = fleet.device('pi').node;
  const link = fleet.links.pi;
  link.isCut = true;
  troubles.set('disk', 'full.');
  await fleet.pass(0);
  const { packet: late } = link.packets.at(-1);
  link.isCut = false;
  troubles.clear('disk');
  await fleet.pass(MINUTE);
  link.inject('gateway', late);
  expect([fleet.statusOf('pi').problem, (await alertsOf(fleet)).length]).toEqual([null, 1]);
});

test('a repair is still told as one after a session that never began and a reboot, and is shown for a week', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  const device = fleet.device('pi');
  await fleet.deploy(pump(), 'pi', { probation: 0 });
  await fleet.pass(5000);
  device.crash();
  await device.disk.commit('device', await device.disk.claim('device'), [
    ['sent/gateway', undefined],
    [LOSSES.key, encodeCbor(['sent/gateway'])],
  ]);
  await device.reboot();
  await fleet.until(() => fleet.links.pi.packets.at(-1).packet[0] === PacketType.welcome);
  fleet.links.pi.isCut = true;
  await fleet.pass(1000);
  expect(device.up.link).toBe('packets');
  await device.reboot();
  fleet.links.pi.isCut = false;
  await fleet.pass(MINUTE);
  expect([fleet.statusOf('pi').problem, fleet.gateway.log]).toEqual([
    expect.stringContaining('repaired'),
    expect.not.stringContaining('restored'),
  ]);
  await fleet.run(device.up.close());
  await fleet.pass(7 * DAY);
  expect(fleet.statusOf('pi').problem).toBeNull();
});
