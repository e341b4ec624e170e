import { expect, test } from 'vitest';
import { filingIn, isReport } from '../../runtime/features/reports/wire-form.ts';
import { bundleOf, HostRig, START } from '../support/host-rig.ts';

const ACTIONS = 'actions: { file: (ctx, report) => ctx.report(report), send: (ctx, message) => ctx.send(message) }';
const FLOOD = { kind: 'flood', severity: 'high' };

const reporter = (grants = ['report']) => HostRig.with(bundleOf(ACTIONS, { grants }));
const filings = (rig) => rig.sent.filter(isReport).map(filingIn);

test('a report goes out whole, as one message under its id', async () => {
  const rig = await reporter();
  const report = {
    ...FLOOD,
    place: 'Río Choluteca',
    position: { lat: 13.3012345, lon: -87.19 },
    observedAt: START - 60_000,
    notes: 'Over the deck',
    details: { depth: 1.5 },
    corrects: await rig.call('file', FLOOD),
  };
  const id = await rig.call('file', report);
  expect(filings(rig)).toEqual([
    { ...FLOOD, id: report.corrects, observedAt: START, isTimeGuessed: false },
    { ...report, id, isTimeGuessed: false },
  ]);
  expect(id).not.toBe(report.corrects);
});

test.each([
  [{ severity: 'grave' }, '"severity" is wrong: expected one of low, medium, high, critical.'],
  [{ kind: undefined }, '"kind" is required.'],
  [{ position: { lat: 91, lon: 0 } }, '"position.lat" is wrong: expected degrees from -90 to 90.'],
  [{ note: 'x' }, '"note" is not a field of a report.'],
  [{ notes: 'x'.repeat(2001) }, '"notes" is wrong: expected up to 2000 characters.'],
  [{ corrects: '7' }, '"corrects" is wrong: expected an id that ctx.report returned.'],
])('a bad report is refused with its cause (%#)', async (fault, message) => {
  const rig = await reporter();
  const report = JSON.parse(JSON.stringify({ ...FLOOD, ...fault }));
  expect(await rig.call('file', report)).toEqual({ code: 'handler-error', message });
  expect(filings(rig)).toEqual([]);
});

test('without the grant an agent can neither file a report nor imitate one', async () => {
  const rig = await reporter(['send:*']);
  const imitation = { performative: 'inform', receivers: ['ops@gateway'], protocol: 'midge-report' };
  expect(await rig.call('file', FLOOD)).toMatchObject({ code: 'denied' });
  expect(await rig.call('send', imitation)).toMatchObject({ code: 'denied' });
});
