import { describe, expect, test, vi } from 'vitest';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { PALM } from '../../runtime/base/profiles.ts';
import { PacketType } from '../../runtime/link/packet.ts';
import { PacketLink, SerialLink } from '../support/links.ts';
import { DAY, START, sign, World } from '../support/world.ts';

const COUNTER = sign(
  `state: { count: 0, links: [] },
  link(ctx, { up }) { ctx.state.links.push(up); },
  actions: {
    add: (ctx) => ++ctx.state.count,
    get: (ctx) => ctx.state,
    time: (ctx) => ({ now: Date.now(), isKnown: ctx.isTimeKnown() }),
    tell(ctx, { to, id }) { ctx.send({ performative: 'inform', receivers: [to], replyWith: id, content: id }); },
  }`,
  { grants: ['send:*'], accept: ['operators', 'probe@*'] },
);
const MINUTE = 60_000;

async function fleet(Link = PacketLink, options = {}) {
  const world = new World();
  const device = world.addDevice('pi', options);
  const link = new Link(world, device);
  await world.start();
  await world.install(device, COUNTER);
  await world.pass(5000);
  const count = async () => (await device.call('probe@pi', 'get')).count;
  const deliveries = (box) => box.node.deliveries.list().map(({ status }) => status);
  return { world, device, link, gateway: world.gateway, count, deliveries };
}

const deadline = (world, milliseconds) => ({ replyBy: new Date(START + world.now + milliseconds).toISOString() });

describe('links', () => {
  test('boot text in the middle of a frame costs that frame alone', async () => {
    const { world, link, gateway, count } = await fleet(SerialLink);
    const deliver = link.ends.device.receive;
    link.ends.device.receive = (chunk) => {
      link.ends.device.receive = deliver;
      for (const part of [chunk.subarray(0, 9), Buffer.from('U-Boot 2024.01\r\n'), chunk.subarray(9)]) deliver(part);
    };
    expect(await gateway.call('probe@pi', 'add')).toBe(1);
    await world.pass(MINUTE);
    expect([await count(), gateway.log.match(/connected/g).length]).toEqual([1, 1]);
  });

  test('a cable that is pulled with no event is noticed within six minutes at both ends, and the link resumes', async () => {
    const { world, device, link, gateway } = await fleet(SerialLink);
    link.isCut = true;
    await world.until(() => device.up.link === undefined && world.statusOf('pi').state === 'offline', 6 * MINUTE);
    expect((await gateway.ask('probe@pi', 'add', {}, {}, 0)).status).toBe('at-gateway');
    link.isCut = false;
    await world.until(() => world.statusOf('pi').queued === 0, 2 * MINUTE);
    expect(await gateway.call('probe@pi', 'get')).toEqual({ count: 1, links: [true, false, true] });
  });

  test.each([PacketLink, SerialLink])('a device that shuts down is offline at once, over link %#', async (Link) => {
    const { world, device, gateway } = await fleet(Link);
    await world.run(device.up.close());
    await world.until(() => world.statusOf('pi').state === 'offline', 1000);
    const replyBy = new Date(world.clock.wall() + 2000).toISOString();
    expect((await gateway.ask('probe@pi', 'add', {}, { replyBy }, 3000)).status).toBe('expired');
  });

  test('when two ports swap names, identity follows the key', async () => {
    const world = new World();
    const [a, b] = [world.addDevice('a'), world.addDevice('b')];
    for (const device of [a, b]) new SerialLink(world, device);
    await world.start();
    for (const device of [a, b]) await world.install(device, sign('actions: { who: (ctx) => ctx.self }'));
    await world.pass(1000);
    [a.links, b.links] = [b.links, a.links];
    for (const device of [a, b]) device.crash();
    for (const device of [a, b]) await device.reboot();
    for (const address of ['probe@a', 'probe@b']) expect(await world.gateway.call(address, 'who')).toBe(address);
  });

  test('while the gateway is down a message is shown as queued, not delivered', async () => {
    const { world, device, gateway, deliveries } = await fleet();
    gateway.crash();
    await device.call('probe@pi', 'tell', { to: 'ops@gateway', id: 'r1' });
    await world.pass(10 * MINUTE);
    expect(deliveries(device)).toEqual(['queued']);
    await gateway.reboot();
    await world.pass(5000);
    expect([deliveries(device), (await gateway.inbox()).length]).toEqual([['delivered'], 1]);
  });

  test('a message to another device is at the gateway, then delivered, and one to nobody is refused', async () => {
    const world = new World();
    const [a, b] = [world.addDevice('a'), world.addDevice('b')];
    for (const device of [a, b]) new PacketLink(world, device);
    await world.start();
    for (const device of [a, b]) await world.install(device, COUNTER);
    await world.pass(1000);
    b.crash();
    for (const to of ['probe@b', 'nobody@b', 'probe@nowhere']) await a.call('probe@a', 'tell', { to, id: to });
    const statuses = () => a.node.deliveries.list().map(({ status }) => status);
    await world.pass(5000);
    expect(statuses()).toEqual(['at-gateway', 'at-gateway', 'refused']);
    await a.reboot();
    await b.reboot();
    await world.pass(5000);
    expect(statuses()).toEqual(['delivered', 'refused', 'refused']);
  });

  test('packets that are replayed, altered or under an unknown key are dropped and counted', async () => {
    const { world, device, link, gateway, count } = await fleet();
    await gateway.call('probe@pi', 'add');
    await device.call('probe@pi', 'tell', { to: 'ops@gateway', id: 'r1' });
    await world.pass(1000);
    const recorded = link.packets.filter(({ packet }) => packet.length > 1);
    for (const { to, packet } of recorded) {
      link.inject(to, packet);
      link.inject(to, packet.with(packet.length - 1, packet.at(-1) ^ 1));
    }
    const toGateway = recorded.filter(({ to }) => to === 'gateway').length;
    // All but the replayed hello, which is answered and leads nowhere.
    expect(world.statusOf('pi').dropped).toBe(2 * toGateway - 1);
    await world.pass(MINUTE);
    expect([await count(), (await gateway.inbox()).length]).toEqual([1, 1]);
    expect(await gateway.call('probe@pi', 'add')).toBe(2);
  });

  test('a device cannot speak under the name of another node', async () => {
    const { world, device, gateway } = await fleet();
    device.up.channel.outbox.add(pack({ performative: 'inform', sender: 'sitrep@other', receivers: ['ops@gateway'] }));
    await world.pass(1000);
    expect(await gateway.inbox()).toEqual([]);
    expect(gateway.log).toContain('claimed to be from "sitrep@other"');
  });

  test('an agent cannot give orders to a node, whatever its grants', async () => {
    const { world, device } = await fleet();
    await world.install(
      device,
      sign(`actions: { go: (ctx) => ctx.request('node@pi', { action: 'remove', args: { name: 'probe' } }) }`, {
        name: 'rogue',
        grants: ['send:*'],
      }),
    );
    expect((await device.call('rogue@pi', 'go')).message).toContain('only requests from operators');
    expect(device.node.host.status('probe').phase).toBe('started');
  });

  test('a device fails over to its second link and back, and a message sent over both arrives once', async () => {
    const world = new World();
    const device = world.addDevice('pi');
    const [first] = ['first', 'second'].map((label) => new PacketLink(world, device, {}, label));
    await world.start();
    await world.install(device, COUNTER);
    await world.pass(5000);
    expect(device.up.link).toBe('first');
    // The report gets through, and its acknowledgement does not.
    const deliver = first.ends.gateway.receive;
    first.ends.gateway.receive = (packet) => {
      first.isCut = true;
      deliver(packet);
    };
    await device.call('probe@pi', 'tell', { to: 'ops@gateway', id: 'r1' });
    await world.until(() => device.up.link === 'second' && device.up.channel.outbox.count === 0, MINUTE);
    expect((await world.gateway.inbox()).length).toBe(1);
    first.ends.gateway.receive = deliver;
    first.isCut = false;
    await world.until(() => world.statusOf('pi').link === 'first', MINUTE);
    expect(await world.gateway.call('probe@pi', 'add')).toBe(1);
  });

  test('a cloned SD card is diagnosed at both ends, and the first device keeps its session', async () => {
    const world = new World();
    const [original, clone] = [world.addDevice('pi'), world.addDevice('pi')];
    for (const device of [original, clone]) new PacketLink(world, device);
    await world.gateway.reboot();
    await original.reboot();
    await world.pass(5000);
    Object.assign(clone, { token: original.token, disk: await original.backup() });
    await clone.reboot();
    await world.pass(15 * MINUTE);
    expect(world.statusOf('pi').problem).toContain('two devices are using the key of pi');
    expect(clone.log).toContain('another device is using this key');
    const { presence } = world.gateway.up.fleet.find('pi');
    await world.pass(60 * MINUTE);
    expect([presence.isOver, clone.up.link]).toEqual([false, undefined]);
  });

  test('a device that boots in 1970 runs its agents, says that it does not know the time, and then learns it', async () => {
    const { world, device, link } = await fleet();
    link.isCut = true;
    device.clockError = -START;
    await device.reboot();
    expect(await device.call('probe@pi', 'time')).toEqual({ now: expect.closeTo(0, -6), isKnown: false });
    link.isCut = false;
    await world.until(() => device.up.link);
    device.clockError = 5 * DAY;
    expect(await device.call('probe@pi', 'time')).toEqual({
      now: expect.closeTo(START + world.now, -2),
      isKnown: true,
    });
  });

  test.each([-START, 9 * DAY])('a request that is made by a clock %i ms out runs only in time', async (error) => {
    const { world, device, link, gateway } = await fleet();
    const asker = `actions: { ask(ctx, { to, timeout }) { ctx.request(to, { action: 'add' }, { timeout }).catch(() => 0); } }`;
    await world.install(device, sign(asker, { name: 'asker', grants: ['send:*'] }));
    const far = sign('state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count }', {
      name: 'far',
      accept: ['*'],
    });
    await world.install(gateway, far);
    await world.install(device, far);
    await world.run(device.node.host.stop('far'));
    await world.pass(1000);
    link.isCut = true;
    device.clockError = error;
    await device.reboot();
    for (const to of ['far@gateway', 'far@pi'])
      for (const timeout of [MINUTE, DAY]) await device.call('asker@pi', 'ask', { to, timeout });
    await world.pass(2 * MINUTE);
    link.isCut = false;
    await world.until(() => device.up.link);
    await world.run(device.node.host.start('far'));
    await world.pass(1000);
    expect([await gateway.call('far@gateway', 'add'), await device.call('far@pi', 'add')]).toEqual([2, 2]);
  });

  test('a command that waits offline past its deadline does not run, and its sender is told at once', async () => {
    const { world, device, gateway, count, deliveries } = await fleet();
    device.crash();
    await world.until(() => world.statusOf('pi').state === 'offline');
    expect(await gateway.call('probe@pi', 'add', {}, deadline(world, 10_000))).toMatchObject({ code: 'expired' });
    await gateway.ask('probe@pi', 'add', {}, {}, 0);
    await device.reboot();
    await world.pass(5000);
    expect([await count(), deliveries(gateway)]).toEqual([1, ['expired', 'delivered']]);
  });

  test('a command that was sent into a dead link is refused by the device when it comes late', async () => {
    const { world, link, gateway, count, deliveries } = await fleet();
    link.isCut = true;
    await gateway.ask('probe@pi', 'add', {}, deadline(world, 10_000));
    link.isCut = false;
    await world.pass(10 * MINUTE);
    expect([await count(), deliveries(gateway)]).toEqual([0, ['expired']]);
    expect(await gateway.inbox()).toMatchObject([{ performative: 'failure', content: { code: 'expired' } }]);
  });

  test('an urgent message overtakes a bulk transfer', async () => {
    const { world, gateway } = await fleet(SerialLink);
    await gateway.ask('probe@pi', 'add', { padding: new Uint8Array(100_000) }, { priority: 'bulk' }, 2000);
    expect(await gateway.call('probe@pi', 'add', {}, { priority: 'urgent' })).toBe(1);
    await world.until(() => world.statusOf('pi').queued === 0);
    expect((await gateway.call('probe@pi', 'get')).count).toBe(2);
  });

  test('an urgent message waits only for the packet that is on the line, and shares its own with no bulk', async () => {
    const { world, device, gateway } = await fleet(SerialLink);
    await gateway.ask('probe@pi', 'add', { padding: new Uint8Array(100_000) }, { priority: 'bulk' }, 2000);
    for (let count = 1; count <= 20; count++) {
      await world.pass(500 + world.random() * 500);
      void gateway.node.operator.send({ performative: 'inform', receivers: ['ops@pi'], priority: 'urgent' });
      expect(await world.until(() => device.up.channel.intake.latest()[0]?.[1] === count)).toBeLessThan(300);
    }
  });

  test('a transfer that is cut at 90% resumes there', async () => {
    const { world, device, link, gateway, count } = await fleet(SerialLink);
    const start = link.to.device.bytes;
    await gateway.ask('probe@pi', 'add', { padding: new Uint8Array(100_000) }, {}, 0);
    await world.until(() => device.up.channel.counts.receivedBytes > 99_000);
    link.isCut = true;
    const sentBeforeCut = link.to.device.bytes - start;
    await world.until(() => device.up.link === undefined);
    const restart = link.to.device.bytes;
    link.isCut = false;
    await world.until(() => world.statusOf('pi').queued === 0);
    expect(link.to.device.bytes - restart).toBeLessThan(sentBeforeCut / 6);
    expect(await count()).toBe(1);
  });

  test('what was queued for a device that turns out to be a palm is refused if it is too large, and the rest arrives', async () => {
    const world = new World();
    const device = world.addDevice('palm', { profile: PALM });
    new PacketLink(world, device);
    await world.gateway.reboot();
    device.token = await world.run(world.gateway.up.enroll('palm', DAY));
    await world.gateway.ask('node@palm', 'install', { bundle: new Uint8Array(200_000) }, {}, 0);
    await world.gateway.ask('node@palm', 'install', { bundle: COUNTER }, {}, 0);
    await device.reboot();
    await world.pass(5000);
    expect((await world.gateway.inbox()).map(({ content }) => content.code ?? content.phase)).toEqual([
      'too-large',
      'started',
    ]);
  });
});

describe('storage', () => {
  test('an idle hour, heartbeats and timer ticks included, writes nothing at either end', async () => {
    const { world, device, gateway, link } = await fleet(SerialLink);
    await world.install(
      device,
      sign(`start(ctx) { ctx.every('tick', 5000); }, timers: { tick() {} }`, { name: 'ticker' }),
    );
    await world.pass(MINUTE);
    const [commits, bytes] = [device.commits + gateway.commits, link.bytes];
    await world.pass(60 * MINUTE);
    expect(device.commits + gateway.commits).toBe(commits);
    expect(link.bytes - bytes).toBeGreaterThan(0);
    expect(link.bytes - bytes).toBeLessThan(2048);
  });

  test.each(['device', 'gateway'])(
    'a %s restored from an old backup is reported, and new messages are not taken for old',
    async (side) => {
      const { world, device, link, gateway } = await fleet();
      const box = { device, gateway }[side];
      const exchange = async (id) => {
        await device.call('probe@pi', 'tell', { to: 'ops@gateway', id });
        await gateway.ask('probe@pi', 'tell', { to: 'ops@pi', id }, {}, 0);
      };
      const backup = await box.backup();
      for (const id of ['old-1', 'old-2']) await exchange(id);
      await world.pass(5000);
      link.isCut = true;
      box.disk = backup;
      await box.reboot();
      // More than were lost, so that their numbers run past the old ones.
      const fresh = ['new-1', 'new-2', 'new-3', 'new-4', 'new-5'];
      for (const id of fresh) await exchange(id);
      link.isCut = false;
      await world.pass(10 * MINUTE);
      for (const end of [device, gateway]) {
        expect((await end.inbox()).map(({ content }) => content).filter((id) => id?.startsWith('new'))).toEqual(fresh);
      }
      expect(world.statusOf('pi').problem).toContain('restored from an older copy');
    },
  );

  test('a device with a full disk acknowledges nothing, stays in session, and catches up by itself', async () => {
    const { world, device, gateway, count } = await fleet();
    device.isDiskFull = true;
    for (let sent = 0; sent < 3; sent++) await gateway.ask('probe@pi', 'add', {}, {}, 5000);
    await world.pass(10 * MINUTE);
    expect(world.statusOf('pi')).toMatchObject({ state: 'online', queued: 3 });
    await expect(device.ask('probe@pi', 'add')).rejects.toThrow('no space left');
    device.isDiskFull = false;
    await world.until(() => world.statusOf('pi').queued === 0, MINUTE);
    expect(await count()).toBe(3);
  });

  test('a full queue at the gateway refuses new messages and keeps the old', async () => {
    const { world, device, gateway, count } = await fleet(PacketLink, { profile: PALM });
    device.crash();
    let accepted = 0;
    while ((await gateway.ask('probe@pi', 'add', { padding: new Uint8Array(4000) }, {}, 0)).status === 'at-gateway')
      accepted++;
    expect(gateway.node.deliveries.list().at(-1).reason).toContain('too much is waiting for pi');
    await device.reboot();
    await world.until(() => world.statusOf('pi').queued === 0);
    await world.pass(5000);
    expect([accepted > 200, await count()]).toEqual([true, accepted]);
  });
});

describe('enrolment', () => {
  async function withSecondDevice() {
    const world = new World();
    const [first, second] = [world.addDevice('pi'), world.addDevice('pi')];
    for (const device of [first, second]) new PacketLink(world, device);
    await world.gateway.reboot();
    await first.reboot();
    await world.pass(1000);
    return { world, first, second };
  }

  test('a token admits one device', async () => {
    const { world, first, second } = await withSecondDevice();
    second.token = first.token;
    await second.reboot();
    await world.until(() => second.rejection);
    expect([second.rejection.message, first.up.link]).toEqual([expect.stringContaining('used already'), 'packets']);
  });

  test('a token expires', async () => {
    const { world, second } = await withSecondDevice();
    second.token = await world.run(world.gateway.up.enroll('late', 1000));
    await world.pass(2000);
    await second.reboot();
    await world.until(() => second.rejection);
    expect(second.rejection.message).toContain('expired');
  });

  test('a removed device is told so, its mail goes back, and a replacement takes its name', async () => {
    const { world, first, second } = await withSecondDevice();
    const { gateway } = world;
    first.crash();
    await gateway.ask('probe@pi', 'add', {}, {}, 0);
    await expect(gateway.up.enroll('pi', DAY)).rejects.toThrow('--replace');
    second.token = await world.run(gateway.up.enroll('pi', DAY, { replaces: true }));
    for (const box of [gateway, first, second]) await box.reboot();
    await world.install(second, COUNTER);
    expect(await gateway.call('probe@pi', 'add')).toBe(1);
    expect(await gateway.inbox()).toMatchObject([{ content: { code: 'not-found' } }]);
    expect([first.log, first.up.link]).toEqual([expect.stringContaining('removed from the fleet'), undefined]);
  });
});

test('a gateway starts with as few reads for twenty devices as for one', async () => {
  const readsWith = async (count) => {
    const world = new World();
    for (let number = 0; number < count; number++) new PacketLink(world, world.addDevice(`pi-${number}`));
    await world.start();
    const reads = ['get', 'range'].map((method) => vi.spyOn(world.gateway.disk, method));
    world.gateway.links = [];
    await world.gateway.reboot();
    return reads.map(({ mock }) => mock.calls.length);
  };
  expect(await readsWith(20)).toEqual(await readsWith(1));
});

test('a welcome from before the gateway restarted, held up on a better link, is not taken for a restore', async () => {
  const world = new World();
  const device = world.addDevice('pi');
  const [better] = [new PacketLink(world, device), new PacketLink(world, device)];
  await world.start();
  await world.install(device, COUNTER);
  await world.pass(1000);
  await device.reboot();
  await world.pass(3);
  better.isCut = true;
  await world.until(() => better.packets.at(-1).to === 'device');
  const { packet: welcome } = better.packets.at(-1);
  await world.gateway.reboot();
  await world.gateway.call('probe@pi', 'add');
  better.inject('device', welcome);
  await world.pass(1000);
  expect([welcome[0], device.log]).toEqual([PacketType.welcome, expect.not.stringContaining('older copy')]);
});
