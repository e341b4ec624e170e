import { Gateway } from '../../../gateway/gateway.ts';
import { openMachine } from '../../../runtime/nodejs/machine.ts';
import { readPublicKey } from '../../../runtime/nodejs/public-key.ts';
import { keyPairFrom } from '../../../runtime/nodejs/x25519.ts';
import { newReportId } from '../../../runtime/reports/checks.ts';
import { timeConsole } from '../console-figures.js';
import { Fleet } from '../fleet.js';
import { memoryOf } from '../measuring.js';
import { bytesOfReport, sampleReport, subscribeTime } from '../report-figures.js';
import { atMost } from '../targets.js';

const STORED = 100_000;
/** How many lines of each export are not reports. */
const EXTRA_LINES = { csv: 1, geojson: 2, cot: 3 };
const NEWLINE = 0x0a;

export async function* reports() {
  const { first, out, all } = await bytesOfReport();
  yield atMost('bytes on a warm serial line for a report with a position and a 40-character note', out, 120);
  yield { name: 'the same with its acknowledgements, both ways', ours: all };
  yield { name: 'bytes for the first report of a session', ours: first };
  yield atMost('ms from subscribe to first update, 19,200 baud, 200 ms each way', await subscribeTime(), 1000);

  const empty = await Fleet.start();
  const emptyMemory = memoryOf(empty.gateway.pid, 'RssAnon');
  await empty.close();
  const fleet = await Fleet.start(storeReports);
  const { pid } = fleet.gateway;
  yield { name: 'ms for a gateway to start with 100,000 reports', ours: fleet.startTime };
  yield { name: 'MiB more than a gateway with none', ours: memoryOf(pid, 'RssAnon') - emptyMemory };
  const { open, search } = await timeConsole(fleet, STORED);
  yield atMost('ms for the console to open in Chromium with 100,000 reports', open, 1000);
  yield { name: 'ms for it to search their text', ours: search };
  for (const format of Object.keys(EXTRA_LINES)) {
    const { milliseconds, size, growth } = await exportAll(fleet, format);
    yield { name: `ms to export 100,000 reports as ${format}, ${Math.round(size)} MiB`, ours: milliseconds };
    yield { name: `MiB that the gateway grows by meanwhile, ${format}`, ours: growth };
  }
  await fleet.close();
}

async function storeReports(data, keyFile) {
  const machine = { ...(await openMachine(data)), keyPairFrom };
  const gateway = await Gateway.open(machine, { rootKey: readPublicKey(keyFile), onLog: console.error });
  for (let index = 0; index < STORED; index++) {
    const filing = {
      ...sampleReport(index),
      id: newReportId(machine.randomBytes),
      observedAt: Date.now(),
      isTimeGuessed: false,
    };
    gateway.fieldOffice.book.file(filing, `sitrep@handheld-${index % 200}`);
    if (index % 1000 === 0) await gateway.node.services.journal.committed();
  }
  await gateway.close();
  await machine.store.close();
}

async function exportAll(fleet, format) {
  const { pid } = fleet.gateway;
  const before = memoryOf(pid, 'RssAnon');
  const start = performance.now();
  let [peak, bytes, lines] = [before, 0, 0];
  for await (const chunk of (await fleet.get(`reports/export?format=${format}`)).body) {
    bytes += chunk.length;
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) lines++;
    peak = Math.max(peak, memoryOf(pid, 'RssAnon'));
  }
  if (lines !== STORED + EXTRA_LINES[format]) throw new Error(`The ${format} export has ${lines} lines.`);
  return { milliseconds: performance.now() - start, size: bytes / 2 ** 20, growth: peak - before };
}
