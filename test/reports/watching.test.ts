import { expect, test } from 'vitest';
import { Field, shipped } from '../support/field.ts';
import { START } from '../support/world.ts';

const flood = (kilometresNorth, minutesAgo = 0, fields = {}) => ({
  kind: 'flood',
  severity: 'medium',
  position: { lat: 13 + kilometresNorth / 111.2, lon: -87 },
  observedAt: START - minutesAgo * 60_000,
  ...fields,
});

async function watching(config) {
  const field = await Field.start();
  await field.world.install(field.gateway, await shipped('watch'), { config });
  return field;
}

async function alertsOf(field) {
  await field.world.pass(1000);
  return field.api('GET /v1/alerts');
}

test.each([
  ['three close together', [flood(0, 50), flood(2, 20), flood(4)], [[1, 2, 3]]],
  ['the same, the oldest arriving last', [flood(4), flood(2, 20), flood(0, 50)], [[3, 2, 1]]],
  ['three around one that came first', [flood(0, 2), flood(-4, 1), flood(4)], [[1, 2, 3]]],
  ['many of one flood', Array.from({ length: 9 }, () => flood(0)), [[1, 2, 3]]],
  ['one too far away', [flood(0), flood(1), flood(7)], []],
  ['one too long ago', [flood(0), flood(0, 80), flood(0, 40)], []],
  ['one of another kind', [flood(0), flood(0), flood(0, 0, { kind: 'fire' })], []],
])('%s', async (_, reports, expected) => {
  const field = await watching();
  await field.file(...reports);
  expect((await alertsOf(field)).map((alert) => alert.reports)).toEqual(expected);
});

test('a corrected report counts once', async () => {
  const field = await watching();
  const [corrects] = await field.file(flood(0), flood(0));
  await field.file(flood(1, 0, { corrects }));
  expect(await alertsOf(field)).toEqual([]);
});

test('an alert is kept until it is acknowledged', async () => {
  const field = await watching({ kinds: [], count: 1, leastSeverity: 'high' });
  await field.file(flood(0), flood(0, 0, { severity: 'high' }));
  await alertsOf(field);
  await field.gateway.reboot();
  expect(await alertsOf(field)).toMatchObject([
    { number: 1, text: 'A new report', source: 'watch@gateway', reports: [2] },
  ]);
  await field.api('POST /v1/alerts/:number/acknowledge', { number: 1 });
  await field.gateway.reboot();
  expect([await alertsOf(field), await field.gateway.inbox()]).toEqual([[], []]);
});

test('a stopped watch catches up on more reports than its mailbox holds', async () => {
  const field = await watching();
  const { world, gateway } = field;
  await world.run(gateway.node.host.stop('watch'));
  field.store(Array.from({ length: 4200 }, () => ({ kind: 'road', severity: 'low' })));
  await field.file(flood(0), flood(0), flood(0));
  await world.run(gateway.node.host.start('watch'));
  expect(await field.api('GET /v1/alerts', { wait: 60_000 })).toMatchObject([{ reports: [4201, 4202, 4203] }]);
});

test('watch refuses a bad pattern, and a device cannot follow reports', async () => {
  await expect(watching({ count: 0 })).rejects.toThrow(/count must be/);
  const field = await Field.start();
  const subscribe = { performative: 'subscribe', receivers: ['ops@gateway'], ontology: 'midge-reports' };
  await field.world.run(field.handheld.node.operator.send(subscribe));
  await field.drain();
  expect(await field.handheld.inbox()).toMatchObject([{ content: { code: 'denied' } }]);
});
