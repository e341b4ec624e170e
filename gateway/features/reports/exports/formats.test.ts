import { buffer, text } from 'node:stream/consumers';
import { strFromU8, unzipSync } from 'fflate';
import { SaxesParser } from 'saxes';
import { expect, test } from 'vitest';
import { versionOf } from '../records.ts';
import { cot } from './cot.ts';
import { exportOf } from './download.ts';
import { csv, geojson } from './formats.ts';

const NOW = Date.UTC(2030, 0);
const filing = { id: '0123456789a', kind: 'flood', severity: 'high', observedAt: NOW, isTimeGuessed: false };
const report = (fields) => ({
  number: 1,
  ...versionOf({ ...filing, ...fields }, 'sitrep@h1', NOW),
  acknowledgedAt: null,
});
const written = (format, ...batches) => text(format.write(batches, NOW));

test.each([
  ['=1+1', "'=1+1"],
  [' @SUM(A1)', "' @SUM(A1)"],
  ['ok;=1+1', `"ok;'=1+1"`],
  ['one\r\n-two', `"one\n'-two"`],
  ['say "a,b"', '"say ""a,b"""'],
  ['\u001b[2J', '\\u001b[2J'],
])('in CSV the notes %j stay text, and a longitude stays a number', async (notes, cell) => {
  const [, row] = (await written(csv, [report({ notes, position: { lat: 13.3, lon: -87.2 } })])).split('\r\n');
  expect(row).toContain(`1,0123456789a,flood,high,,13.3,-87.2,${cell},,h1,sitrep@h1,2030-01-01T00:00:00.000Z,false,`);
});

test('GeoJSON has longitude first, and a null geometry where there is no position', async () => {
  const { features } = JSON.parse(await written(geojson, [report({ position: { lat: 1, lon: 2 } })], [report()]));
  expect(features.map(({ geometry }) => geometry)).toEqual([{ type: 'Point', coordinates: [2, 1] }, null]);
  expect(JSON.parse(await written(geojson))).toEqual({ type: 'FeatureCollection', features: [] });
});

/** Java reads no other kind of entry from a zip file that was streamed. */
const DEFLATE = 8;

async function packageOf(...batches) {
  const filter = ({ compression }) => compression === DEFLATE;
  const files = Object.entries(unzipSync(await buffer(cot.write(batches, NOW)), { filter }));
  return Object.fromEntries(files.map(([path, bytes]) => [path, strFromU8(bytes)]));
}

/** Throws unless it is well formed, with one root. */
function tagsIn(xml) {
  const tags = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => tags.push({ tag: name, ...attributes }));
  parser.write(xml).close();
  return tags;
}

test('Cursor-on-Target has plain decimals, and no markup from a device', async () => {
  const files = await packageOf([report({ position: { lat: 1e-7, lon: 2 }, notes: '</remarks>&\0\uffff' })]);
  expect(files['report-1.cot']).toContain('<point lat="0.0000001" lon="2.0000000"');
  expect(files['report-1.cot']).toContain('>&#60;/remarks&#62;&#38;\\u0000\ufffd</remarks>');
});

test('a data package has a file for each event and a table of the reports with no position, all in its manifest', async () => {
  const at = (number) => ({ ...report({ position: { lat: number, lon: 2 } }), number });
  const { 'MANIFEST/manifest.xml': xml, ...files } = await packageOf([at(2), report({ place: 'Río' })], [at(3)]);
  expect(Object.keys(files)).toEqual(['report-2.cot', 'report-3.cot', 'reports-with-no-position.csv']);
  expect(tagsIn(files['report-3.cot']).slice(0, 2)).toMatchObject([
    { tag: 'event', uid: 'midge.sitrep@h1.3' },
    { tag: 'point', lat: '3.0000000' },
  ]);
  expect(files['reports-with-no-position.csv']).toContain('1,0123456789a,flood,high,Río');
  const manifest = tagsIn(xml);
  expect(manifest.slice(0, 6)).toMatchObject([
    { tag: 'MissionPackageManifest', version: '2' },
    { tag: 'Configuration' },
    { tag: 'Parameter', name: 'uid' },
    { tag: 'Parameter', name: 'name' },
    { tag: 'Parameter', name: 'remarks', value: expect.stringContaining('no position: 1.') },
    { tag: 'Contents' },
  ]);
  expect(manifest.flatMap(({ zipEntry }) => zipEntry ?? [])).toEqual(Object.keys(files));
});

test('more reports than a data package holds are refused before it is begun', async () => {
  const exportOfSo = (total) => exportOf({ time: Date }, {}, { counts: async () => ({ total }) }, 'oldest', 'cot');
  await expect(exportOfSo(20_000)).resolves.toBeDefined();
  await expect(exportOfSo(20_001)).rejects.toThrow('holds 20000 reports, and there are 20001');
});
