import { expect, test } from 'vitest';
import { MailSystem, PacketLink } from '../support/links.ts';
import { DAY, sign, World } from '../support/world.ts';

const report = (box, content) =>
  box.world.run(box.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'], content }));
const reports = async ({ gateway }) =>
  (await gateway.inbox()).filter(({ sender }) => sender === 'ops@far').map(({ content }) => content);

async function byMail() {
  const world = new World();
  const device = world.addDevice('far');
  const mail = new MailSystem(world);
  mail.serve(device);
  await world.start();
  await world.pass(10_000);
  return { world, device, mail, gateway: world.gateway };
}

test('a device that is never on at the same time as the gateway joins, reports and gets updates', async () => {
  const world = new World();
  const { gateway } = world;
  const device = world.addDevice('far');
  new MailSystem(world).serve(device);
  const shift = async (box, work) => {
    await box.reboot();
    await work?.();
    await world.pass(10_000);
    box.crash();
    await world.pass(3_600_000);
  };
  await shift(gateway, async () => {
    device.token = await world.run(gateway.up.enroll('far', DAY));
    await gateway.ask(
      'node@far',
      'install',
      { bundle: sign(`state: '${'x'.repeat(100_000)}'`, { memory: '1MiB' }) },
      {},
      0,
    );
  });
  for (const number of [1, 2, 3]) {
    await shift(device, () => report(device, number));
    await shift(gateway);
  }
  await gateway.reboot();
  expect(await reports(world)).toEqual([1, 2, 3]);
  expect(world.statusOf('far')).toMatchObject({
    state: 'by-mail',
    queued: 0,
    agents: [{ name: 'probe', phase: 'started' }],
  });
});

test('many messages share one mail, and an idle link sends none', async () => {
  const { world, device, mail } = await byMail();
  const before = mail.sent.length;
  for (let number = 0; number < 200; number++) await report(device, number);
  await world.pass(DAY);
  expect((await reports(world)).length).toBe(200);
  expect(mail.sent.slice(before).map(({ to }) => to)).toEqual(['gateway@example.org', 'far@example.org']);
});

test('mail that comes out of order waits for its turn, and none is taken twice however many boots later', async () => {
  const { world, device, mail, gateway } = await byMail();
  mail.isCut = true;
  for (const number of [0, 1, 2]) {
    await report(device, number);
    await world.pass(2000);
  }
  for (const { to, sealed } of mail.sent.slice(-3).reverse()) mail.deliver(to, sealed);
  mail.isCut = false;
  await world.pass(10_000);
  expect(await reports(world)).toEqual([0, 1, 2]);

  for (let number = 3; number < 40; number++) {
    await device.reboot();
    await report(device, number);
    await world.pass(6000);
  }
  await gateway.reboot();
  for (const { to, sealed } of [...mail.sent]) mail.deliver(to, sealed);
  await world.pass(60_000);
  expect(await reports(world)).toEqual(Array.from({ length: 40 }, (_, number) => number));
  expect(world.statusOf('far').problem).toBeNull();
});

test('late mail from an earlier boot is not taken for a restored device', async () => {
  const { world, device, mail } = await byMail();
  mail.isCut = true;
  void device.node.operator.send({
    performative: 'inform',
    receivers: ['ops@gateway'],
    priority: 'bulk',
    content: 'b',
  });
  await world.pass(2000);
  const late = mail.sent.at(-1);
  await device.reboot();
  await world.pass(2000);
  await report(device, 'a');
  await world.pass(2000);
  mail.deliver(late.to, mail.sent.at(-1).sealed);
  await world.pass(2000);
  mail.deliver(late.to, late.sealed);
  mail.isCut = false;
  await world.until(() => device.up.channel.outbox.count === 0);
  expect([await reports(world), world.statusOf('far').problem]).toEqual([['a', 'b'], null]);
});

test('a device restored from a backup has its old messages acknowledged again, and its new ones taken', async () => {
  const { world, device } = await byMail();
  await report(device, 1);
  const backup = await device.backup();
  await device.reboot();
  await report(device, 2);
  await world.until(() => device.up.channel.outbox.count === 0);
  device.disk = backup;
  await device.reboot();
  await world.until(() => device.up.channel.outbox.count === 0);
  await report(device, 3);
  await world.until(() => device.up.channel.outbox.count === 0);
  expect(await reports(world)).toEqual([1, 2, 3]);
  expect(world.statusOf('far').problem).toContain('restored from an older copy');
});

test('altered mail is dropped and counted, and its messages come again', async () => {
  const { world, device, mail, gateway } = await byMail();
  mail.isCut = true;
  await report(device, 'true');
  await world.pass(2000);
  const { to, sealed } = mail.sent.at(-1);
  for (const damaged of [sealed.with(120, sealed[120] ^ 1), sealed.subarray(0, 97), sealed.subarray(0, -1)])
    mail.deliver(to, damaged);
  mail.isCut = false;
  await world.pass(1000);
  expect([gateway.up.dropped, await reports(world)]).toEqual([3, []]);
  await world.pass(120_000);
  expect(await reports(world)).toEqual(['true']);
});

test('a device that has only mail cannot check a deadline, and says so', async () => {
  const { world, device, gateway } = await byMail();
  await world.install(device, sign('actions: { go: () => 1 }'));
  expect(await gateway.call('probe@far', 'go', {}, { replyBy: '2040-01-01T00:00:00Z' })).toMatchObject({
    code: 'time-unknown',
  });
  expect(await gateway.call('probe@far', 'go')).toBe(1);
});

test('mail carries messages only while no other link is up', async () => {
  const world = new World();
  const device = world.addDevice('far');
  const link = new PacketLink(world, device);
  const mail = new MailSystem(world);
  mail.serve(device);
  await world.start();
  await world.pass(10_000);
  const before = mail.sent.length;
  await report(device, 'live');
  await world.pass(10_000);
  expect(mail.sent.length).toBe(before);
  link.isCut = true;
  await report(device, 'by mail');
  await world.until(() => device.up.channel.outbox.count === 0, 60_000);
  expect(await reports(world)).toEqual(['live', 'by mail']);
});

test('a spent token is refused by mail', async () => {
  const { world, device, mail } = await byMail();
  const second = world.addDevice('second');
  mail.serve(second);
  second.token = device.token;
  await second.reboot();
  await world.until(() => second.rejection);
  expect(second.rejection.message).toContain('used already');
});
