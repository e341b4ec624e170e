import { Readable } from 'node:stream';
import { harmless } from '../../../../runtime/base/harmless.ts';
import { stringifyJson } from '../../../../runtime/encoding/json.ts';
import type { Position } from '../../../../runtime/features/reports/report.ts';
import { isoTime } from '../../../core/times.ts';
import type { StoredReport } from '../records.ts';
import { csv, type Format } from './formats.ts';
import { type ZipEntry, zipOf } from './zip.ts';

/** Bits, mapping, designated point: what TAK draws as a spot marker. */
const SPOT_MARKER = 'b-m-p-s-m';
const HUMAN_ESTIMATE = 'h-e';
/** The conventional value for a height or an error that is not known. */
const UNKNOWN = 9_999_999;
/** Counted from the export, since a viewer drops an event that is stale. */
const VALID_FOR = 86_400_000;

const UNLOCATED_FILE = 'reports-with-no-position.csv';

/** XML 1.0 has no way to write most control characters, nor U+FFFE and U+FFFF. */
const xml = (text: string): string =>
  harmless(text)
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[<>&"\n\t]/g, (character) => `&#${character.charCodeAt(0)};`);

const parameter = (name: string, value: string): string => `<Parameter name="${name}" value="${xml(value)}"/>`;

/** The same in each export, so that a marker which is imported again replaces itself. */
const uidOf = ({ author, number }: StoredReport): string => `midge.${author}.${number}`;

function eventOf(report: StoredReport, position: Position, now: number): string {
  const { number, kind, severity, place, notes, details, author, observedAt, receivedAt } = report;
  const remarks = [place, notes, details && stringifyJson(details), report.isTimeUnsure && 'The time is unsure.'];
  // The schema's decimals allow no exponent.
  const [lat, lon] = [position.lat.toFixed(7), position.lon.toFixed(7)];
  return (
    `<event version="2.0" uid="${xml(uidOf(report))}" type="${SPOT_MARKER}" how="${HUMAN_ESTIMATE}"` +
    ` time="${receivedAt}" start="${observedAt}" stale="${isoTime(now + VALID_FOR)}">` +
    `<point lat="${lat}" lon="${lon}" hae="${UNKNOWN}" ce="${UNKNOWN}" le="${UNKNOWN}"/>` +
    `<detail><contact callsign="${xml(`${kind} ${number} (${severity})`)}"/>` +
    `<remarks source="${xml(author)}">${xml(remarks.filter(Boolean).join('\n'))}</remarks></detail></event>\n`
  );
}

/** ATAK imports only what this lists, and refuses a package that lacks a name or a uid. */
function manifestOf(contents: readonly string[], unlocated: number, now: number): string {
  const stamp = isoTime(now).replace(/[-:.]/g, '');
  return [
    '<MissionPackageManifest version="2">',
    '<Configuration>',
    parameter('uid', `midge-reports-${stamp}`),
    parameter('name', `Midge reports ${stamp}`),
    ...(unlocated > 0 ? [parameter('remarks', `Reports with no position: ${unlocated}. See ${UNLOCATED_FILE}.`)] : []),
    '</Configuration>',
    '<Contents>',
    ...contents,
    '</Contents>',
    '</MissionPackageManifest>\n',
  ].join('\n');
}

async function* entriesOf(batches: AsyncIterable<readonly StoredReport[]>, now: number): AsyncGenerator<ZipEntry[]> {
  const contents: string[] = [];
  const list = (path: string, parameters = ''): string => {
    contents.push(`<Content ignore="false" zipEntry="${path}">${parameters}</Content>`);
    return path;
  };
  const unlocated: StoredReport[] = [];
  for await (const reports of batches) {
    const entries: ZipEntry[] = [];
    for (const report of reports) {
      const { number, position } = report;
      if (!position) unlocated.push(report);
      else
        entries.push([list(`report-${number}.cot`, parameter('uid', uidOf(report))), eventOf(report, position, now)]);
    }
    yield entries;
  }
  if (unlocated.length > 0) {
    let table = '';
    for await (const rows of csv.write(Readable.from([unlocated]), now)) table += rows;
    yield [[list(UNLOCATED_FILE), table]];
  }
  yield [['MANIFEST/manifest.xml', manifestOf(contents, unlocated.length, now)]];
}

/**
 * Cursor-on-Target 2.0, as a TAK data package: ATAK reads one event from each file. An event must have a point, so
 * reports that have none go beside the events as a table.
 */
export const cot: Format = {
  extension: 'zip',
  mediaType: 'application/zip',
  // A zip file ends with a list of its entries, which is held in RAM until then.
  mostReports: 20_000,
  write: (batches, now) => zipOf(entriesOf(batches, now)),
};
