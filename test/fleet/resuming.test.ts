import { expect, test } from 'vitest';
import { KiB } from '../../runtime/base/units.ts';
import { toHex } from '../../runtime/encoding/bytes.ts';
import { SerialLink } from '../support/links.ts';
import { OperatedFleet, release } from '../support/operated-fleet.ts';

const PACKET = 32 * KiB;
const largeRelease = (fleet) => release('1.0.0', `/*${toHex(fleet.randomBytes(140_000))}*/`);

test.each([
  ['mends within the session', (fleet) => fleet.pass(3000)],
  ['outlasts the session', (fleet) => fleet.cut('a')],
  ['ends with a restart of the gateway', (fleet) => fleet.gateway.reboot()],
  ['ends with a restart of the device', (fleet) => fleet.device('a').reboot()],
])('over a link that takes a whole transfer at once, a cut that %s costs only what was lost', async (_, meanwhile) => {
  const fleet = await OperatedFleet.of({ a: '' }, { faults: { packetSize: PACKET } });
  const link = fleet.links.a;
  const inject = link.inject.bind(link);
  let [arrived, isCutDue] = [0, true];
  link.inject = (to, packet) => {
    if (to === 'device' && link.isCut) return;
    inject(to, packet);
    if (to === 'device') arrived += packet.length;
    if (isCutDue && arrived >= 3 * PACKET) [link.isCut, isCutDue] = [true, false];
  };
  const id = await fleet.deploy(largeRelease(fleet), 'a');
  const [{ bytes }] = (await fleet.get('rollouts/:id', { id })).devices;
  await meanwhile(fleet);
  expect([fleet.versions(), bytes - arrived > PACKET]).toEqual([[undefined], true]);
  link.isCut = false;
  await fleet.until(() => fleet.versions()[0] === '1.0.0');
  expect(arrived).toBeLessThan(bytes + 2 * KiB);
});

test('acknowledgements that are only late have nothing sent twice', async () => {
  const fleet = await OperatedFleet.of({ a: '' }, { faults: { packetSize: PACKET } });
  const link = fleet.links.a;
  const inject = link.inject.bind(link);
  let freeAt = 0;
  // 16 kB a second, behind a buffer that takes everything.
  link.inject = (to, packet) => {
    if (to === 'gateway') return inject(to, packet);
    freeAt = Math.max(freeAt, fleet.now) + packet.length / 16;
    fleet.clock.after(freeAt - fleet.now, () => inject(to, packet));
  };
  const id = await fleet.deploy(largeRelease(fleet), 'a');
  await fleet.until(() => fleet.versions()[0] === '1.0.0');
  const [{ bytes }] = (await fleet.get('rollouts/:id', { id })).devices;
  expect(fleet.statusOf('a').sentBytes).toBeLessThan(bytes + 4 * KiB);
});

test('a device that has lost a row from the middle of a transfer keeps what came before it', async () => {
  const fleet = await OperatedFleet.of({ a: '' }, { Link: SerialLink });
  const device = fleet.device('a');
  const id = await fleet.deploy(largeRelease(fleet), 'a');
  await fleet.until(() => device.up.channel.counts.receivedBytes > 20 * KiB);
  device.crash();
  const [, , [key]] = await device.disk.range('device', 'assembly/', '', 3);
  await device.disk.commit('device', await device.disk.claim('device'), [[key, undefined]]);
  await device.reboot();
  await fleet.until(() => fleet.versions()[0] === '1.0.0');
  await fleet.pass(5000);
  expect([(await fleet.progress(id)).a, await device.disk.range('device', 'assembly/', '', 1)]).toEqual([
    'probation',
    [],
  ]);
});
