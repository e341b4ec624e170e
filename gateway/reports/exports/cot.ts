import { stringifyJson } from '../../../runtime/encoding/json.ts';
import { harmless } from '../../../runtime/harmless.ts';
import { isoTime, type StoredReport } from '../records.ts';
import type { Format } from './format.ts';

/** Bits, mapping, designated point: what TAK draws as a spot marker. */
const SPOT_MARKER = 'b-m-p-s-m';
const HUMAN_ESTIMATE = 'h-e';
/** The custom for a height or an error that is not known. */
const UNKNOWN = 9_999_999;
/** From the export, since a viewer drops an event that is stale. */
const VALID_FOR = 86_400_000;

/** XML 1.0 has no way to write most control characters, nor U+FFFE and U+FFFF. */
const xml = (text: string): string =>
  harmless(text)
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[<>&"\n\t]/g, (character) => `&#${character.charCodeAt(0)};`);

function eventOf(report: StoredReport, now: number): string {
  const { number, kind, severity, position, place, notes, details, author, observedAt, receivedAt } = report;
  if (!position) return '';
  const remarks = [place, notes, details && stringifyJson(details), report.isTimeUnsure && 'The time is unsure.'];
  // The schema's decimals allow no exponent.
  const [lat, lon] = [position.lat.toFixed(7), position.lon.toFixed(7)];
  return (
    `<event version="2.0" uid="${xml(`midge.${author}.${number}`)}" type="${SPOT_MARKER}" how="${HUMAN_ESTIMATE}"` +
    ` time="${receivedAt}" start="${observedAt}" stale="${isoTime(now + VALID_FOR)}">` +
    `<point lat="${lat}" lon="${lon}" hae="${UNKNOWN}" ce="${UNKNOWN}" le="${UNKNOWN}"/>` +
    `<detail><contact callsign="${xml(`${kind} ${number} (${severity})`)}"/>` +
    `<remarks source="${xml(author)}">${xml(remarks.filter(Boolean).join('\n'))}</remarks></detail></event>\n`
  );
}

/** Cursor-on-Target 2.0. Its schema describes a single event, so the file wraps them, one to a line, in `events`. */
export const cot: Format = {
  extension: 'xml',
  mediaType: 'application/xml; charset=utf-8',
  async *write(batches, now) {
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<events>\n';
    for await (const reports of batches) yield reports.map((report) => eventOf(report, now)).join('');
    yield '</events>\n';
  },
};
