import { expect, test } from 'vitest';
import { Field } from '../support/field.ts';
import { DAY, START } from '../support/world.ts';

const FLOOD = { kind: 'flood', severity: 'high' };

async function bootIn1970(field) {
  field.link.isCut = true;
  field.handheld.clockError = -field.world.clock.wall();
  await field.handheld.reboot();
}

test('a report is stored with its origin and times, outlasts a restart, and stays out of the inbox', async () => {
  const field = await Field.start();
  const [id] = await field.file({ ...FLOOD, position: { lat: 13.3, lon: -87.19 }, observedAt: START - DAY });
  await field.gateway.reboot();
  expect(await field.reports()).toMatchObject([
    {
      number: 1,
      id,
      device: 'handheld',
      author: 'observer@handheld',
      observedAt: '2029-12-31T00:00:00.000Z',
      isTimeUnsure: false,
    },
  ]);
  expect(field.handheld.node.deliveries.list()).toMatchObject([{ id, status: 'delivered' }]);
  expect(await field.gateway.inbox()).toEqual([]);
});

test('a device restored from a backup repeats no report and no id', async () => {
  const field = await Field.start();
  const [first] = await field.fileOnly(FLOOD);
  const backup = await field.handheld.backup();
  const [second] = await field.file(FLOOD);
  field.handheld.disk = backup;
  await field.handheld.reboot();
  const [third] = await field.file(FLOOD);
  expect((await field.reports()).map(({ id }) => id)).toEqual([first, second, third]);
});

test('a correction replaces the report, keeps its history, and must be acknowledged afresh', async () => {
  const field = await Field.start();
  const [first] = await field.file({ ...FLOOD, notes: '1 m' });
  await field.api('POST /v1/reports/:number/acknowledge', { number: 1 });
  const [second] = await field.file({ ...FLOOD, notes: '2 m', corrects: first });
  await field.file({ ...FLOOD, notes: '3 m', corrects: second });
  await field.gateway.reboot();
  expect(await field.reports()).toMatchObject([{ number: 1, notes: '3 m', acknowledgedAt: null }]);
  expect((await field.api('GET /v1/reports/:number', { number: 1 })).history).toMatchObject([
    { type: 'filed', notes: '1 m' },
    { type: 'acknowledged' },
    { type: 'corrected', notes: '2 m' },
    { type: 'corrected', notes: '3 m' },
  ]);
  await expect(field.api('POST /v1/reports/:number/acknowledge', { number: 1, id: first })).rejects.toThrow(
    /corrected/,
  );
});

test('a correction that overtakes its report is not undone by it, and nobody else can correct it', async () => {
  const field = await Field.start();
  const { reports } = field.gateway.up;
  const file = (id, notes, corrects, author = 'observer@handheld') =>
    reports.file({ ...FLOOD, id, notes, corrects, observedAt: START, isTimeGuessed: false }, author);
  file('b', 'right', 'a');
  file('a', 'wrong');
  file('a', 'wrong');
  file('c', 'meddling', 'a', 'other@handheld');
  expect((await field.reports()).map(({ notes }) => notes)).toEqual(['right', 'meddling']);
  expect((await field.api('GET /v1/reports/:number', { number: 1 })).history).toHaveLength(2);
});

test('times from a device that booted in 1970 are corrected once it learns the time', async () => {
  const field = await Field.start();
  await bootIn1970(field);
  await field.world.pass(3_600_000);
  const filedAt = field.world.clock.wall();
  await field.fileOnly(FLOOD, { ...FLOOD, observedAt: START - DAY });
  await field.world.pass(3_600_000);
  field.link.isCut = false;
  await field.drain();
  const [guessed, typed] = await field.reports();
  expect(Math.abs(Date.parse(guessed.observedAt) - filedAt)).toBeLessThan(2000);
  expect([guessed.isTimeUnsure, typed.isTimeUnsure, Date.parse(typed.observedAt)]).toEqual([false, false, START - DAY]);
});

test('times that cannot be corrected, after another boot, are marked', async () => {
  const field = await Field.start();
  await bootIn1970(field);
  await field.fileOnly(FLOOD);
  await field.handheld.reboot();
  field.link.isCut = false;
  await field.drain();
  const [report] = await field.reports();
  expect(report).toMatchObject({ isTimeUnsure: true, observedAt: report.receivedAt });
});

test('a malformed report is refused to its sender and kept in the inbox', async () => {
  const field = await Field.start();
  const report = { performative: 'inform', receivers: ['ops@gateway'], protocol: 'midge-report', content: [9, 0] };
  await field.world.run(field.handheld.node.operator.send({ ...report, ontology: 'flood' }));
  await field.drain();
  const [reply] = await field.handheld.inbox();
  expect(reply.content).toEqual({ code: 'bad-input', message: '"severity" is required.' });
  expect(await field.gateway.inbox()).toMatchObject([report]);
  expect(await field.reports()).toEqual([]);
});

test.each(['midge-alert', 'midge-telemetry'])('a report of the kind %s is only a report', async (kind) => {
  const field = await Field.start();
  await field.file({ ...FLOOD, kind });
  expect(await field.reports()).toMatchObject([{ kind }]);
  expect([await field.handheld.inbox(), await field.gateway.inbox()]).toEqual([[], []]);
  expect(field.handheld.node.deliveries.list()).toMatchObject([{ status: 'delivered' }]);
});

test("acknowledgements, replies and notices reach the device's inbox, once each", async () => {
  const field = await Field.start();
  const [id] = await field.file(FLOOD);
  await field.api('POST /v1/reports/:number/acknowledge', { number: 1 });
  await field.api('POST /v1/reports/:number/acknowledge', { number: 1 });
  await field.api('POST /v1/reports/:number/replies', { number: 1, text: 'A boat is coming' });
  await field.api('POST /v1/notices', { text: '水'.repeat(1000) });
  await field.drain();
  const inbox = await field.handheld.inbox();
  expect(
    inbox.map(({ performative, sender, inReplyTo, content }) => [performative, sender, inReplyTo, content]),
  ).toEqual([
    ['inform', 'ops@gateway', id, { acknowledged: true }],
    ['inform', 'ops@gateway', id, { text: 'A boat is coming' }],
    ['inform', 'ops@gateway', undefined, { text: '水'.repeat(1000) }],
  ]);
  expect((await field.api('GET /v1/reports/:number', { number: 1 })).history.at(-1).delivery).toBe('delivered');
});

test('a report by voice is filed once, however often the call is repeated', async () => {
  const field = await Field.start();
  const report = { ...FLOOD, id: '0123456789a' };
  await field.api('POST /v1/reports', report);
  await field.api('POST /v1/reports', report);
  await expect(field.api('POST /v1/reports', { ...FLOOD, observedAt: '2031-01-01T00:00Z' })).rejects.toThrow(
    /it is now/,
  );
  await expect(field.api('POST /v1/reports', { ...FLOOD, corrects: 'zzzzzzzzzzz' })).rejects.toThrow(/no report/);
  expect(await field.reports()).toMatchObject([{ ...report, author: 'ops@gateway' }]);
});

test.each([
  ['short', 10, 256],
  ['long', 1000, 124],
])('a handheld keeps only the latest of many %s notices, across a restart', async (_, length, kept) => {
  const field = await Field.start({ baud: 1_000_000 });
  for (let count = 1; count <= 300; count++) {
    await field.api('POST /v1/notices', { text: String(count).padEnd(length, '.') });
    if (count === 200) await field.drain().then(() => field.handheld.reboot());
  }
  await field.drain();
  const numbers = (await field.handheld.inbox()).map(({ content }) => Number.parseInt(content.text, 10));
  expect(numbers).toEqual(Array.from({ length: kept }, (_, index) => 301 - kept + index));
});
