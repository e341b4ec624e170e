import { type Options, stringify } from 'csv-stringify/sync';
import { harmless } from '../../../runtime/base/harmless.ts';

export const CSV_MEDIA_TYPE = 'text/csv; charset=utf-8; header=present';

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

/** RFC 4180, a batch at a time. */
export async function* csvOf<Row>(
  columns: Readonly<Record<string, (row: Row) => unknown>>,
  batches: AsyncIterable<readonly Row[]>,
): AsyncGenerator<string> {
  const cellsOf = (row: Row): unknown[] => Object.values(columns).map((cellOf) => cellOf(row));
  yield BYTE_ORDER_MARK + stringify([Object.keys(columns)], OPTIONS);
  for await (const rows of batches) yield stringify(rows.map(cellsOf), OPTIONS);
}
