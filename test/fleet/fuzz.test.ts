import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { beginHandshake } from '../../runtime/link/greetings.ts';
import { seal } from '../../runtime/link/noise.ts';
import { keyPairFrom } from '../../runtime/platform/node/x25519.ts';
import { MailSystem, PacketLink } from '../support/links.ts';
import { sign, World } from '../support/world.ts';

const { item } = fc.letrec((tie) => ({
  item: fc.oneof(
    { maxDepth: 3 },
    fc.nat(9),
    fc.constantFrom(null, true, -1, 1.5, 2 ** 53, 'ops@gateway', 'node@bad', 'node@gateway', ''),
    fc.uint8Array({ maxLength: 40 }),
    fc.array(tie('item'), { maxLength: 6 }),
    fc.array(fc.tuple(fc.nat(15), tie('item')), { maxLength: 5 }).map((entries) => new Map(entries)),
  ),
}));
const records = fc.array(
  fc.tuple(fc.nat(9), fc.array(item, { maxLength: 6 })).map(([type, fields]) => [type, ...fields]),
);
const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 1, numRuns });

async function fleetWithBadDevice() {
  const world = new World();
  const [good, bad] = [world.addDevice('good'), world.addDevice('bad')];
  new PacketLink(world, good);
  const link = new PacketLink(world, bad);
  const mail = new MailSystem(world);
  await world.start();
  await world.install(good, sign('actions: { ping: () => "pong" }'));
  const expectGoodService = async () => {
    await world.pass(1000);
    expect(await world.gateway.call('probe@good', 'ping')).toBe('pong');
    expect(world.statusOf('good').dropped).toBe(0);
  };
  return { world, link, mail, expectGoodService };
}

test('random packets harm neither end', async () => {
  const { world, link, expectGoodService } = await fleetWithBadDevice();
  const packets = sample(
    fc.tuple(fc.constantFrom(0, 1, 2, 3, 4, 0x80, 0xff), fc.uint8Array({ maxLength: 200, size: 'max' })),
    1500,
  );
  for (const [type, body] of packets)
    for (const side of ['gateway', 'device']) link.inject(side, Uint8Array.of(type, ...body));
  await world.pass(0);
  expect(world.statusOf('bad').dropped).toBe(packets.length);
  await expectGoodService();
});

test('a device that sends nonsense under its real key harms nobody else', async () => {
  const { world, expectGoodService } = await fleetWithBadDevice();
  const { session } = world.gateway.up.fleet.find('bad').presence;
  const deep = new Uint8Array(60_000).fill(0x81);
  for (const plaintext of [deep, ...sample(records, 5000).map(encodeCbor), ...sample(fc.uint8Array(), 2000)])
    session.read(plaintext);
  expect(world.statusOf('bad').dropped).toBeGreaterThan(1000);
  await expectGoodService();
});

test('nonsense inside a genuine hello or mail harms nobody', async () => {
  const { world, link, mail, expectGoodService } = await fleetWithBadDevice();
  const machine = { keyPairFrom, randomBytes: world.randomBytes };
  const begin = (pattern) =>
    beginHandshake(machine, pattern, keyPairFrom(world.randomBytes(32)), world.gateway.up.own.publicKey);
  for (const payload of sample(fc.array(item, { maxLength: 7 }), 150).map(encodeCbor)) {
    link.inject('gateway', Uint8Array.of(1, ...begin('IK').write(payload)));
    const handshake = begin('X');
    mail.deliver(
      'gateway@example.org',
      Uint8Array.of(4, ...handshake.write(new Uint8Array()), ...seal(handshake.split().sending, 0, payload)),
    );
  }
  await expectGoodService();
  expect([world.statusOf('bad').dropped, world.gateway.up.dropped]).toEqual([150, 150]);
});

test('a message that claims to be larger than the limit is refused at its first part', async () => {
  const { world } = await fleetWithBadDevice();
  const { presence, channel } = world.gateway.up.fleet.find('bad');
  presence.session.read(encodeCbor([[3, 1, 0, 0, 2 ** 31, new Uint8Array(1000)]]));
  expect([channel.counts.dropped, world.gateway.log]).toEqual([1, expect.stringContaining('too large')]);
});
