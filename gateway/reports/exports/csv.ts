import { type Options, stringify } from 'csv-stringify/sync';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import { harmless } from '../../../runtime/harmless.ts';
import type { StoredReport } from '../records.ts';
import type { Format } from './format.ts';

const COLUMNS =
  'number id kind severity place lat lon notes details device author observedAt isTimeUnsure receivedAt acknowledgedAt corrects'.split(
    ' ',
  );

/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';
/** Where a spreadsheet may begin a formula. One that splits at semicolons or tabs finds cells in the middle of ours. */
const FORMULA_START = /(?<=^|[;\t\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])/g;

const inert = (text: string): string => harmless(text.replace(/\r\n/g, '\n')).replace(FORMULA_START, "'");

const OPTIONS: Options = {
  columns: COLUMNS,
  record_delimiter: 'windows',
  quoted_match: /[\n\t;]/,
  cast: { string: inert, boolean: String },
};

const rowOf = (report: StoredReport): object => ({
  ...report,
  ...report.position,
  details: report.details && stringifyJson(report.details),
});

/** RFC 4180. */
export const csv: Format = {
  extension: 'csv',
  mediaType: 'text/csv; charset=utf-8; header=present',
  async *write(batches) {
    yield BYTE_ORDER_MARK + stringify([], { ...OPTIONS, header: true });
    for await (const reports of batches) yield stringify(reports.map(rowOf), OPTIONS);
  },
};
