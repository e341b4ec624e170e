import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Field } from '../support/field.ts';

const FLOOD = { kind: 'flood', severity: 'high', position: { lat: 1, lon: 1 } };
const address = 'observer@handheld';

async function fieldWithNews() {
  const field = await Field.start();
  await field.file(FLOOD);
  field.gateway.up.alerts.raise({ text: 'Low battery' }, address);
  await field.api('POST /v1/units/:address/subscription', { address });
  return field;
}

const CHANGES = [
  ['POST /v1/reports', FLOOD],
  ['POST /v1/reports/:number/acknowledge', { number: 1 }],
  ['POST /v1/reports/:number/replies', { number: 1, text: 'Hello' }],
  ['POST /v1/alerts/:number/acknowledge', { number: 1 }],
  ['POST /v1/alerts/:number/reopen', { number: 1 }],
  ['POST /v1/units/:address/subscription', { address }],
  ['DELETE /v1/units/:address/subscription', { address }],
  ['DELETE /v1/units/:address', { address }],
];

test('a token for other devices sees nothing of this one, and can do nothing to it', async () => {
  const field = await fieldWithNews();
  const caller = {
    name: 'north',
    actions: ['admin'],
    labels: { site: 'north' },
    reaches: (node) => node === 'north-1',
  };
  const call = (name, input) => field.api(name, input, caller);
  expect(await call('GET /v1/reports')).toMatchObject({ reports: [] });
  expect(await call('GET /v1/reports/changes', { after: 0 })).toMatchObject({ reports: [], others: [] });
  expect(await call('GET /v1/reports/counts')).toMatchObject({ total: 0 });
  expect(await call('GET /v1/reports/map')).toEqual({ markers: [], bounds: null });
  expect(await text((await call('GET /v1/reports/export', { format: 'csv' })).body)).not.toContain('flood');
  expect([await call('GET /v1/alerts'), await call('GET /v1/units')]).toEqual([[], []]);
  expect(await call('POST /v1/notices', { text: 'Hello' })).toEqual({ devices: [] });
  await field.api('POST /v1/alerts/:number/acknowledge', { number: 1 });
  field.gateway.up.alerts.raise({ text: 'Still low' }, address);
  expect(await call('GET /v1/alerts/acknowledged')).toMatchObject({ alerts: [] });
  const readings = [
    ['POST /v1/alerts/:number/acknowledge', { number: 2 }],
    ['GET /v1/reports/:number', { number: 1 }],
    ['GET /v1/units/:address', { address }],
    ['GET /v1/webhook'],
    ['GET /v1/forms'],
  ];
  for (const [name, input] of [...readings, ...CHANGES])
    await expect(call(name, input), name).rejects.toThrow(/there is no|is not one/);
});

test('a change needs send, and goes in the audit log', async () => {
  const field = await fieldWithNews();
  const token = (action) => ({ name: action, actions: [action], labels: {}, reaches: () => true });
  const changes = [...CHANGES, ['POST /v1/notices', { text: 'Hello' }]];
  for (const [name, input] of changes) {
    await expect(field.api(name, input, token('read')), name).rejects.toThrow(/needs send/);
    await field.api(name, input, token('send'));
  }
  const log = await field.gateway.up.audit.read(0, 100);
  expect(log.filter(({ who, outcome }) => who === 'send' && outcome === 'done')).toHaveLength(changes.length);
});
