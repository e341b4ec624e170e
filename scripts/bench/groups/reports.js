import { unzipSync } from 'fflate';
import { openDatabase } from '../../../gateway/features/cluster/database.ts';
import { PostgresStore } from '../../../gateway/features/cluster/postgres-store.ts';
import { timeConsole } from '../console-figures.js';
import { medianOf, timed } from '../deploy/figures.js';
import { Fleet } from '../fleet.js';
import { memoryOf } from '../measuring.js';
import { startMosquitto } from '../mosquitto.js';
import { bytesOfReport, subscribeTime } from '../report-figures.js';
import { startPostgres } from '../scale/postgres.js';
import { stockedBy, storeReports } from '../stocking.js';
import { atMost } from '../targets.js';

const STORED = 100_000;
/** How many lines of each export are not reports. */
const EXTRA_LINES = { csv: 1, geojson: 2 };
const NEWLINE = 0x0a;
const QUERIES = {
  'the newest 100': 'reports?order=newest',
  counts: 'reports/counts',
  'counts within 20 km': 'reports/counts?near=14,-87,20',
  'counts of one device': 'reports/counts?device=unit-7',
  'a search of their text': 'reports/counts?text=marker+777',
  'markers for all': 'reports/map',
};

export async function* reports() {
  const { first, out, all } = await bytesOfReport();
  yield atMost('bytes on a warm serial line for a report with a position and a 40-character note', out, 120);
  yield { name: 'the same with its acknowledgements, both ways', ours: all };
  yield { name: 'bytes for the first report of a session', ours: first };
  yield atMost('ms from subscribe to first update, 19,200 baud, 200 ms each way', await subscribeTime(), 1000);

  const fleet = await Fleet.start(stockedBy((gateway) => storeReports(gateway, STORED)));
  const { open, search } = await timeConsole(fleet, STORED);
  yield atMost('ms for the console to open in Chromium with 100,000 reports', open, 1000);
  yield { name: 'ms for it to search their text', ours: search };
  for (const format of Object.keys(EXTRA_LINES)) {
    const { milliseconds, size, growth } = await exportAll(fleet, format, STORED);
    yield { name: `ms to export 100,000 reports as ${format}, ${Math.round(size)} MiB`, ours: milliseconds };
    yield { name: `MiB that the gateway grows by meanwhile, ${format}`, ours: growth };
  }
  yield* packageFigures(fleet);
  await fleet.close();
}

/** What the number of stored reports costs, on each store. */
export async function* archive() {
  for (const stored of [1000, 100_000, 1_000_000]) {
    const fleet = await Fleet.start(stockedBy((gateway) => storeReports(gateway, stored)));
    yield* figuresOf(fleet, stored, 'LMDB');
  }
  const [database, broker] = [await startPostgres(), await startMosquitto()];
  const pool = await openDatabase(database.url);
  const prepare = stockedBy((gateway) => storeReports(gateway, STORED), new PostgresStore(pool));
  yield* figuresOf(
    await Fleet.start(prepare, { flags: ['--store', database.url, '--mqtt', broker.url] }),
    STORED,
    'PostgreSQL',
  );
  await pool.end();
  await Promise.all([database.stop(), broker.stop()]);
}

async function* figuresOf(fleet, stored, store) {
  const row = (name, ours) => ({ name: `${stored.toLocaleString('en')} reports in ${store}: ${name}`, ours });
  const memory = () => memoryOf(fleet.gateway.pid, 'RssAnon');
  yield row('ms to start', fleet.startTime);
  yield row('MiB after the start', memory());
  for (const [name, path] of Object.entries(QUERIES))
    yield row(`ms for ${name}`, await medianOf(() => timed(async () => (await fleet.get(path)).json()), 5));
  yield row('ms for the console to open', (await timeConsole(fleet, stored)).open);
  yield row('ms to export all as CSV', (await exportAll(fleet, 'csv', stored)).milliseconds);
  yield row('MiB after all that', memory());
  await fleet.close();
}

/** A fifth of the reports are floods, which is as many as a data package holds. */
async function* packageFigures(fleet) {
  const { milliseconds, size, growth, file } = await download(fleet, 'format=cot&kind=flood');
  const events = Object.keys(unzipSync(file)).filter((path) => path.endsWith('.cot')).length;
  if (events !== STORED / 5) throw new Error(`The data package has ${events} events.`);
  yield { name: `ms to export 20,000 reports as a data package, ${Math.round(size)} MiB`, ours: milliseconds };
  yield { name: 'MiB that the gateway grows by meanwhile, cot', ours: growth };
}

async function exportAll(fleet, format, stored) {
  const { file, ...figures } = await download(fleet, `format=${format}`);
  let lines = 0;
  for (let at = file.indexOf(NEWLINE); at >= 0; at = file.indexOf(NEWLINE, at + 1)) lines++;
  if (lines !== stored + EXTRA_LINES[format]) throw new Error(`The ${format} export has ${lines} lines.`);
  return figures;
}

async function download(fleet, query) {
  const { pid } = fleet.gateway;
  const before = memoryOf(pid, 'RssAnon');
  const start = performance.now();
  const chunks = [];
  let peak = before;
  for await (const chunk of (await fleet.get(`reports/export?${query}`)).body) {
    chunks.push(chunk);
    peak = Math.max(peak, memoryOf(pid, 'RssAnon'));
  }
  const milliseconds = performance.now() - start;
  const file = Buffer.concat(chunks);
  return { milliseconds, size: file.length / 2 ** 20, growth: peak - before, file };
}
