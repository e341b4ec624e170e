import { MidgeError } from '../../../../runtime/base/errors.ts';
import type { Services } from '../../../../runtime/host/services.ts';
import { Download } from '../../../core/api/download.ts';
import type { Order, Search } from '../index/search.ts';
import type { StoredReport } from '../records.ts';
import type { ReportLog } from '../report-log.ts';
import { cot } from './cot.ts';
import { csv, geojson } from './formats.ts';

const FORMATS = { csv, geojson, cot };
export type FormatName = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

const BATCH = 128;

export async function exportOf(
  services: Services,
  log: ReportLog,
  search: Search,
  order: Order,
  name: FormatName,
): Promise<Download> {
  const { extension, mediaType, mostReports, write } = FORMATS[name];
  if (mostReports !== undefined) {
    const { total } = await search.counts();
    const problem = `a ${name} export holds ${mostReports} reports, and there are ${total}`;
    if (total > mostReports)
      throw new MidgeError('too-large', `${problem}. Narrow them with a filter, such as by time.`);
  }
  async function* batches(): AsyncGenerator<StoredReport[]> {
    for await (const numbers of search.numbers(order, BATCH)) {
      // This also lets links be served, however fast the caller reads.
      const reports = await services.journal.settled(await log.reports(numbers));
      if (reports.length > 0) yield reports;
    }
  }
  return new Download(`reports.${extension}`, mediaType, write(batches(), services.time.now()));
}
