import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { versionOf } from '../records.ts';
import { cot } from './cot.ts';
import { csv } from './csv.ts';
import { geojson } from './geojson.ts';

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

test('Cursor-on-Target has plain decimals, no markup from a device, and only reports with a position', async () => {
  const xml = await written(cot, [report({ position: { lat: 1e-7, lon: 2 }, notes: '</remarks>&\0\uffff' }), report()]);
  expect(xml.match(/<event /g)).toHaveLength(1);
  expect(xml).toContain('<point lat="0.0000001" lon="2.0000000"');
  expect(xml).toContain('>&#60;/remarks&#62;&#38;\\u0000\ufffd</remarks>');
});
