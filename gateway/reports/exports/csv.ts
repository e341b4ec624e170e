import { type Options, stringify } from 'csv-stringify/sync';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import { harmless } from '../../../runtime/harmless.ts';
import type { StoredReport } from '../records.ts';
import type { Format } from './format.ts';

const COLUMNS: Record<string, (report: StoredReport) => unknown> = {
  number: ({ number }) => number,
  id: ({ id }) => id,
  kind: ({ kind }) => kind,
  severity: ({ severity }) => severity,
  place: ({ place }) => place,
  lat: ({ position }) => position?.lat,
  lon: ({ position }) => position?.lon,
  notes: ({ notes }) => notes,
  details: ({ details }) => details && stringifyJson(details),
  device: ({ device }) => device,
  author: ({ author }) => author,
  observedAt: ({ observedAt }) => observedAt,
  isTimeUnsure: ({ isTimeUnsure }) => isTimeUnsure,
  receivedAt: ({ receivedAt }) => receivedAt,
  acknowledgedAt: ({ acknowledgedAt }) => acknowledgedAt,
  corrects: ({ corrects }) => corrects,
};

/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';
/** Where a spreadsheet may begin a formula. One that splits at semicolons or tabs finds cells in the middle of ours. */
const FORMULA_START = /(?<=^|[;\t\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])/g;

const inert = (text: string): string => harmless(text.replace(/\r\n/g, '\n')).replace(FORMULA_START, "'");

const OPTIONS: Options = {
  record_delimiter: 'windows',
  quoted_match: /[\n\t;]/,
  cast: { string: inert, boolean: String },
};

const rowOf = (report: StoredReport): unknown[] => Object.values(COLUMNS).map((cellOf) => cellOf(report));

/** RFC 4180. */
export const csv: Format = {
  extension: 'csv',
  mediaType: 'text/csv; charset=utf-8; header=present',
  async *write(batches) {
    yield BYTE_ORDER_MARK + stringify([Object.keys(COLUMNS)], OPTIONS);
    for await (const reports of batches) yield stringify(reports.map(rowOf), OPTIONS);
  },
};
