import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { Field, shipped } from '../support/field.ts';
import { HOUR } from '../support/host-rig.ts';
import { PacketLink } from '../support/links.ts';
import { DAY, START } from '../support/world.ts';

const ONE = 'GET /v1/telemetry/:device/:name';
const iso = (time) => new Date(time).toISOString();

async function sampling(first, config = {}, profile = PALM) {
  const drivers = new FakeDrivers(first);
  const field = await Field.start({}, { drivers, profile }, PacketLink);
  await field.world.install(field.handheld, await shipped('telemetry'), { config });
  const samples = async (name) => {
    await field.drain();
    return (await field.api(ONE, { device: 'handheld', name, limit: 10_000 })).samples;
  };
  const values = async (name) => (await samples(name)).map(({ value }) => value);
  return { field, world: field.world, inputs: drivers.inputs, samples, values };
}

describe('the telemetry bundle', () => {
  test('records changes that matter, gaps, the parts of an object, and a heartbeat', async () => {
    const first = { level: 5, door: false, gps: { lat: 1, lon: 2 } };
    const { world, inputs, values } = await sampling(first, { change: { level: 0.5 } });
    for (const level of [5.3, 5.5, undefined, 5.5]) {
      inputs.level = level;
      await world.pass(10_000);
    }
    for (const door of [true, false]) inputs.door = door;
    inputs.gps = undefined;
    await world.pass(1000);
    expect(await values('level')).toEqual([5, 5.5, null, 5.5]);
    expect(await values('door')).toEqual([false, true, false]);
    expect(await values('gps.lon')).toEqual([2, null]);
    await world.pass(610_000);
    expect(await values('level')).toHaveLength(5);
  });

  test('batches while offline, and loses nothing in a power cut', async () => {
    const { field, world, inputs, values } = await sampling({ level: 0 }, { every: 60_000 });
    await field.drain();
    field.gateway.crash();
    for (let level = 1; level <= 300; level++) {
      inputs.level = level;
      await world.pass(60_000);
    }
    expect(field.handheld.up.channel.outbox.count).toBeLessThan(20);
    await field.handheld.reboot();
    await field.gateway.reboot();
    await world.until(() => world.statusOf('handheld').state === 'online');
    await world.pass(1000);
    expect([...new Set(await values('level'))]).toEqual(Array.from({ length: 301 }, (_, level) => level));
  });

  test('has its times put right after a boot in 1970', async () => {
    const { field, world, inputs, samples } = await sampling({ door: false });
    await field.drain();
    field.gateway.crash();
    field.handheld.clockError = -START;
    await field.handheld.reboot();
    await world.pass(60_000);
    const opened = world.clock.wall();
    inputs.door = true;
    await world.pass(60_000);
    await field.gateway.reboot();
    await world.until(() => world.statusOf('handheld').state === 'online');
    await world.pass(1000);
    const { at, isTimeUnsure } = (await samples('door')).find(({ value }) => value);
    expect([Date.parse(at), isTimeUnsure]).toEqual([expect.closeTo(opened, -3), false]);
  });

  test('is refused a name that the device lacks', async () => {
    await expect(sampling({ level: 1 }, { names: ['levl'] })).rejects.toThrow('no input "levl"');
  });
});

describe('the gateway', () => {
  async function holding(series, clock) {
    const field = await Field.start({}, {}, PacketLink);
    const send = async (content) => {
      const message = { performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-telemetry', content };
      await field.handheld.call('observer@handheld', 'send', message);
      await field.drain();
    };
    await send({ series, clock });
    return { field, send, get: (query, route = ONE) => field.api(route, { device: 'handheld', name: 'a', ...query }) };
  }
  const EARLIER = START - HOUR;
  const SERIES = { a: [EARLIER, 1, 1000, 9, 1000, 2, 8000, null, 10_000, true], note: [EARLIER, '=1+1'] };

  test('pages, charts and exports samples, only for a caller who reaches their device', async () => {
    const { field, get } = await holding(SERIES);
    const page = await get({ limit: 2 });
    expect([page.samples.map(({ value }) => value), page.next]).toEqual([[1, 9], iso(EARLIER + 2000)]);
    expect((await get({ since: page.next, until: iso(EARLIER + 20_000) })).samples).toHaveLength(2);
    const chart = await get({ since: iso(EARLIER), until: iso(EARLIER + 30_000), points: 3 }, `${ONE}/chart`);
    expect(chart.points).toMatchObject([
      { count: 3, min: 1, max: 9, mean: 4, last: 2 },
      { count: 0, mean: null, last: null },
      { mean: 1 },
    ]);
    const file = await field.api('GET /v1/telemetry/export', { until: iso(EARLIER + 1) });
    expect((await field.world.run(text(file.body))).split('\r\n').slice(1)).toEqual([
      `${iso(EARLIER)},handheld,a,1,false`,
      `${iso(EARLIER)},handheld,note,'=1+1,false`,
      '',
    ]);
    const outsider = { ...OWNER, reaches: () => false };
    expect((await field.api('GET /v1/telemetry', {}, outsider)).series).toEqual([]);
    await expect(field.api(ONE, { device: 'handheld', name: 'a' }, outsider)).rejects.toThrow('no telemetry');
  });

  test('keeps samples over a restart, and removes them from its disk after 30 days', async () => {
    const { field, send, get } = await holding({ a: [START - 30 * DAY + HOUR, 1, DAY, 2], b: [START - 31 * DAY, 1] });
    await send({ series: { a: [START - 30 * DAY + 2 * HOUR, 3] } });
    const rows = async () =>
      (await field.gateway.disk.range('gateway', 's', '', 99)).filter(([key]) => /^s(ample|eries)/.test(key));
    field.handheld.crash();
    await field.gateway.reboot();
    expect((await field.api('GET /v1/telemetry')).series).toMatchObject([{ name: 'a', value: 2 }]);
    await field.world.pass(4 * HOUR);
    expect([(await get()).samples.length, (await rows()).length]).toEqual([1, 2]);
    await field.world.pass(DAY);
    expect(await rows()).toEqual([]);
  });

  test('marks samples whose times cannot be right, and keeps their spacing', async () => {
    const [first, second] = (await (await holding({ a: [5000, 1, 60_000, 2] }, 'unsure')).get()).samples;
    expect([Date.parse(second.at) - Date.parse(first.at), first.isTimeUnsure]).toEqual([60_000, true]);
    expect(Date.parse(second.at)).toBeGreaterThan(START);
  });

  test('stores none of a bad message, which goes to the inbox', async () => {
    const { field, send } = await holding({ good: [START, 1], 'a/b': [START, 1] });
    const many = Object.fromEntries(Array.from({ length: 257 }, (_, index) => [index, []]));
    const bad = [{ a: [START] }, { a: [START, {}] }, { a: [START, 1, -1, 2] }, { a: 1 }, many];
    for (const series of bad) await send({ series });
    expect([(await field.api('GET /v1/telemetry')).series, (await field.gateway.inbox()).length]).toEqual([[], 6]);
  });
});

describe('a device that goes silent', () => {
  test.each([
    ['pi', {}, 600_000],
    ['palm', {}, DAY],
    ['palm', { 'silent-after': '2h' }, 2 * HOUR],
  ])('raises one alert, in its own time (%s %j)', async (name, labels, patience) => {
    const field = await Field.start({}, { profile: { ...PALM, name } }, PacketLink);
    const { world, gateway, handheld } = field;
    const alerts = () => field.api('GET /v1/alerts');
    gateway.up.fleet.find('handheld').relabel(labels);
    handheld.crash();
    await world.pass(patience - 60_000);
    expect(await alerts()).toEqual([]);
    await world.pass(120_000);
    await gateway.reboot();
    await world.pass(2 * patience);
    expect(await alerts()).toMatchObject([{ device: 'handheld', text: expect.stringContaining('has been silent') }]);
    await handheld.reboot();
    await world.until(() => world.statusOf('handheld').state === 'online');
    handheld.crash();
    await world.pass(2 * patience);
    expect(await alerts()).toHaveLength(2);
  });

  test('cannot be given a patience that is not a time', async () => {
    const field = await Field.start();
    const labelling = field.api('POST /v1/devices', { name: 'other', labels: ['silent-after=soon'] });
    await expect(labelling).rejects.toThrow('"silent-after" is a time, or never');
  });
});
