import { describe, expect, test } from 'vitest';
import { SEVERITIES } from '../../runtime/features/reports/report.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { Field } from '../support/field.ts';
import { DAY, START } from '../support/world.ts';

const FLOOD = { kind: 'flood', severity: 'low' };
const numbers = (reports) => reports.map(({ number }) => number);
const floods = (length) => Array.from({ length }, () => FLOOD);
const total = async (field) => (await field.api('GET /v1/reports/counts')).total;
const keysOf = async ({ gateway }, prefix) =>
  (await gateway.disk.range('gateway', prefix, '', 1e9)).map(([key]) => key);

/** With no device on a line, days pass quickly. */
async function gatewayAlone(options = {}) {
  const field = new Field();
  field.world.gatewayOptions = options;
  await field.gateway.reboot();
  return field;
}

async function allPages(field, query, caller) {
  const found = [];
  for (let after: number | null | undefined; after !== null; ) {
    const page = await field.api('GET /v1/reports', { ...query, after, limit: 1000 }, caller);
    found.push(...numbers(page.reports));
    after = page.next;
  }
  return found;
}

test('queries agree with a plain list, over many blocks, corrections, answers and power cuts', async () => {
  const field = await gatewayAlone();
  const { random } = field.world;
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const invent = () => ({
    kind: pick(['flood', 'fire', 'road']),
    severity: pick(SEVERITIES),
    notes: pick(['Río\nalto', 'old ford', 'alto 🌊']),
    position: pick([undefined, { lat: 13 + random(), lon: -88 + random() }]),
    observedAt: START - pick([0, 1, 2]) * DAY,
  });
  const list = [];
  for (let round = 0; round < 6; round++) {
    const fresh = Array.from({ length: 900 }, () => ({ ...invent(), author: `app@${pick(['a', 'b', 'c'])}` }));
    for (const [place, id] of field.store(fresh).entries()) list.push({ ...fresh[place], id, number: list.length + 1 });
    for (let count = 0; count < 12; count++) {
      const [corrected, seen] = [pick(list), pick(list)];
      const version = invent();
      const [id] = field.store([{ ...version, author: corrected.author, corrects: corrected.id }]);
      Object.assign(corrected, version, { id, isSeen: false });
      await field.api('POST /v1/reports/:number/acknowledge', { number: seen.number });
      seen.isSeen = true;
    }
    if (round % 2 === 0) await field.gateway.reboot();
  }
  const limited = { ...OWNER, labels: { site: 'b' }, reaches: (device) => device === 'b' };
  for (const [filter, matches, caller] of [
    [{}, () => true],
    [{ acknowledged: 'true' }, ({ isSeen }) => isSeen],
    [{ kind: 'fire', severity: 'high' }, ({ kind, severity }) => kind === 'fire' && severity === 'high'],
    [{ text: 'alto rio', device: 'c' }, ({ notes, author }) => notes.startsWith('Río') && author === 'app@c'],
    [{ until: new Date(START - DAY).toISOString() }, ({ observedAt }) => observedAt < START - DAY],
    [{ bbox: '-88,13,-87,13.1' }, ({ position }) => position?.lat <= 13.1],
    [{ kind: 'road' }, ({ kind, author }) => kind === 'road' && author === 'app@b', limited],
  ]) {
    const expected = list.filter(matches);
    expect(await allPages(field, { ...filter, order: 'newest' }, caller)).toEqual(numbers(expected).reverse());
    expect(await field.api('GET /v1/reports/counts', filter, caller)).toMatchObject({
      total: expected.length,
      unacknowledged: expected.filter(({ isSeen }) => !isSeen).length,
    });
    const { markers } = await field.api('GET /v1/reports/map', { ...filter, limit: 50 }, caller);
    expect(markers.length).toBeLessThanOrEqual(50);
    expect(markers.reduce((sum, { count }) => sum + count, 0)).toBe(expected.filter(({ position }) => position).length);
  }
  const changed = [];
  for (let after = 0, page = { others: [0] }; page.others.length > 0; after = page.change) {
    page = await field.api('GET /v1/reports/changes', { after, limit: 1000, kind: 'none' }, limited);
    changed.push(...page.others);
  }
  expect(changed.sort((a, b) => a - b)).toEqual(numbers(list.filter(({ author }) => author === 'app@b')));
});

test('a start reads no more for having more reports', async () => {
  const field = await gatewayAlone();
  const { disk } = field.gateway;
  const [get, range] = [disk.get.bind(disk), disk.range.bind(disk)];
  let rows = 0;
  disk.get = (...args) => get(...args).finally(() => rows++);
  disk.range = async (...args) => {
    const found = await range(...args);
    rows += found.length;
    return found;
  };
  const rowsAfterMore = async (count) => {
    field.store(floods(count));
    await total(field);
    rows = 0;
    await field.gateway.reboot();
    return rows;
  };
  expect(await rowsAfterMore(1030)).toBe(await rowsAfterMore(4096));
  expect(await total(field)).toBe(5126);
});

test('reports that were accepted while the store could not be read are listed after a power cut', async () => {
  const field = await Field.start();
  const { disk } = field.gateway;
  disk.get = () => Promise.reject(new Error('no answer'));
  const ids = await field.file(FLOOD, FLOOD);
  expect(field.gateway.log).toMatch(/kept, but not listed yet: no answer/);
  delete disk.get;
  await field.gateway.reboot();
  expect((await field.reports()).map(({ id }) => id)).toEqual(ids);
});

test('a long history comes a page at a time', async () => {
  const field = await gatewayAlone();
  const [corrects] = field.store([FLOOD]);
  field.store(Array.from({ length: 1001 }, (_, step) => ({ ...FLOOD, corrects, notes: `${step}` })));
  const { history, earlier } = await field.api('GET /v1/reports/:number', { number: 1 });
  expect([history.length, history.at(-1).notes, earlier]).toEqual([1000, '1000', 2]);
  expect(await field.api('GET /v1/reports/:number', { number: 1, upTo: earlier })).toMatchObject({
    history: [{ type: 'filed' }, { notes: '0' }],
    earlier: 0,
  });
});

describe('retention', () => {
  const tell = (field, content) =>
    field.world.run(field.gateway.node.operator.send({ performative: 'inform', receivers: ['ops@gateway'], content }));
  const inbox = async (field) => (await field.api('GET /v1/inbox')).map(({ message }) => message.content);

  test('by default, no report and no message is ever erased', async () => {
    const field = await gatewayAlone();
    field.store([FLOOD]);
    await tell(field, 'old');
    field.gateway.clockError = 3650 * DAY;
    await field.gateway.reboot();
    await field.world.pass(DAY);
    expect([await total(field), await inbox(field)]).toEqual([1, ['old']]);
  });

  test('a report goes whole once it has not changed for that long, and its number is not used again', async () => {
    const field = await gatewayAlone({ keepReports: 2 * DAY });
    const [, corrects] = field.store(floods(2100));
    await field.world.pass(DAY);
    field.store([{ ...FLOOD, corrects }, FLOOD]);
    await field.world.pass(1.5 * DAY);
    await field.gateway.reboot();
    expect(numbers(await field.reports())).toEqual([2, 2101]);
    expect(numbers((await field.api('GET /v1/reports/changes', { after: 0 })).reports)).toEqual([2, 2101]);
    expect((await field.api('GET /v1/reports/:number', { number: 2 })).history).toHaveLength(2);
    await expect(field.api('GET /v1/reports/:number', { number: 1 })).rejects.toThrow(/no report 1/);
    await field.world.pass(DAY);
    expect(await keysOf(field, 'report')).toEqual(['report-index', 'report-tray']);
    await field.gateway.reboot();
    field.store([FLOOD]);
    expect(numbers(await field.reports())).toEqual([2102]);
  });

  test('what came while the clock was unset counts as no older than what came next', async () => {
    const field = await gatewayAlone({ keepReports: DAY, keepInbox: DAY });
    field.gateway.clockError = -START;
    await field.gateway.reboot();
    field.store([FLOOD]);
    await tell(field, 'in 1970');
    field.gateway.clockError = 0;
    await field.gateway.reboot();
    field.store([FLOOD]);
    await tell(field, 'in 2030');
    await field.world.pass(DAY / 2);
    expect([await total(field), await inbox(field)]).toEqual([2, ['in 1970', 'in 2030']]);
    await tell(field, 'later');
    await field.world.pass(0.6 * DAY);
    await field.gateway.reboot();
    expect([await total(field), await inbox(field)]).toEqual([0, ['later']]);
    expect(await keysOf(field, 'inbox/')).toHaveLength(1);
  });
});

test('a page of the inbox ends early when its messages are large', async () => {
  const field = await gatewayAlone();
  const draft = { performative: 'inform', receivers: ['ops@gateway'], content: 'x'.repeat(1_000_000) };
  for (let count = 0; count < 10; count++) await field.world.run(field.gateway.node.operator.send(draft));
  expect(numbers(await field.api('GET /v1/inbox'))).toHaveLength(9);
  expect(numbers(await field.api('GET /v1/inbox', { after: 9 }))).toEqual([10]);
});

test('once the fleet has very many open alerts, a quiet device can still raise a few', async () => {
  const { gateway } = await gatewayAlone();
  const raise = (device, count) => {
    for (let left = count; left > 0; left--) gateway.up.alerts.raise({ text: 'Help' }, `app@${device}`);
  };
  for (let index = 0; index < 20; index++) raise(`noisy-${index}`, 1000);
  raise('quiet', 5);
  expect(() => raise('quiet', 1)).toThrow('quiet has 5 alerts');
  gateway.up.alerts.acknowledge(20_001, OWNER);
  raise('quiet', 1);
});

test('records of journeys are kept for the latest agents to come home, and for all that are away', async () => {
  const { registry } = (await gatewayAlone()).gateway.up.travel;
  const save = (address, place) => registry.save({ address, place, isCopy: false, move: null, ended: null, logged: 0 });
  save('rover@a', 'b');
  for (let index = 0; index <= 10_000; index++) save(`x${index}@a`, 'a');
  expect(['rover@a', 'x0@a', 'x1@a'].map((address) => registry.get(address)?.place)).toEqual(['b', undefined, 'a']);
});

test("a unit's status that is too large to hold goes to the inbox", async () => {
  const field = await gatewayAlone();
  const { units } = field.gateway.up;
  const update = {
    performative: 'inform',
    receivers: ['ops@gateway'],
    protocol: 'fipa-subscribe',
    conversationId: 'map',
  };
  units.subscribe('ops@gateway', {});
  for (const content of ['small', 'x'.repeat(20_000)])
    await field.world.run(field.gateway.node.operator.send({ ...update, content }));
  expect(units.find('ops@gateway', OWNER).status).toBe('small');
  expect((await field.gateway.inbox()).map(({ content }) => content.length)).toEqual([20_000]);
});
