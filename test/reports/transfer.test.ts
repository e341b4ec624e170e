import { expect, test } from 'vitest';
import { undeliveredReports } from '../../device/phone/node/undelivered.ts';
import { readReportFile, writeReportFile } from '../../runtime/features/reports/report-file.ts';
import { Field } from '../support/field.ts';

const IMPORT = 'POST /v1/reports/import';
const FLOOD = {
  kind: 'flood',
  severity: 'critical',
  position: { lat: 1.5, lon: -2 },
  details: { raw: Uint8Array.of(1) },
};

/** A handheld that is cut off, with a report, its correction and another, and their file. */
async function stranded() {
  const field = await Field.start();
  field.link.isCut = true;
  const [id] = await field.fileOnly({ ...FLOOD, place: 'Mill' });
  await field.fileOnly({ ...FLOOD, place: 'Old mill', corrects: id }, { kind: 'road', severity: 'low', place: 'A3' });
  await field.world.pass(1000);
  return { field, file: writeReportFile(undeliveredReports(field.handheld.up.channel.outbox)) };
}

const placesAt = async (field) => (await field.reports()).map(({ place }) => place);

test('reports from a file count once, however often they come, and also if their device is heard again', async () => {
  const { field, file } = await stranded();
  expect(await field.api(IMPORT, { file })).toEqual({ added: 3, known: 0 });
  expect(await field.api(IMPORT, { file })).toEqual({ added: 0, known: 3 });
  field.link.isCut = false;
  await field.drain();
  expect(await field.reports()).toMatchObject([{ ...FLOOD, place: 'Old mill', device: 'handheld' }, { place: 'A3' }]);
  expect((await field.api('GET /v1/reports/:number', { number: 1 })).history).toHaveLength(2);
});

test('a device of the same name sends them to another gateway, and follows them in its outbox', async () => {
  const reports = readReportFile((await stranded()).file);
  const field = await Field.start();
  const { ui } = field.handheld.up;
  expect([ui.adopt(reports), ui.adopt(reports)]).toEqual([3, 0]);
  await field.drain();
  expect(await placesAt(field)).toEqual(['Old mill', 'A3']);
  expect(ui.outbox()).toMatchObject(Array(3).fill({ status: 'delivered', canCorrect: false }));
  expect(() => ui.adopt([{ ...reports[0], author: 'observer@other' }])).toThrow('filed as other, and this is handheld');
});

test('a guessed time from a file is not put right by the clock of another boot', async () => {
  const [report] = readReportFile((await stranded()).file);
  const field = await Field.start();
  field.handheld.up.ui.adopt([{ ...report, isTimeGuessed: true }]);
  await field.drain();
  expect(await field.reports()).toMatchObject([{ isTimeUnsure: true }]);
});

test('a file that is cut short or wrong anywhere adds nothing, and nor does a token for some devices', async () => {
  const { field, file } = await stranded();
  const faults = [
    [file.slice(0, -20), 'not a whole file of reports'],
    [file.replace('"low"', '"grave"'), '"reports.2.severity" is wrong'],
    [file.replaceAll('@handheld', '@gateway'), 'names the gateway'],
  ];
  for (const [text, cause] of faults) await expect(field.api(IMPORT, { file: text })).rejects.toThrow(cause);
  const limited = { name: 'north', actions: ['admin'], labels: { site: 'north' }, reaches: () => false };
  await expect(field.api(IMPORT, { file }, limited)).rejects.toThrow('is for devices labelled');
  expect(await placesAt(field)).toEqual([]);
});
