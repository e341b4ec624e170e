import type { Services } from '../../../runtime/host/services.ts';
import { Download } from '../../download.ts';
import type { ReportBook } from '../book.ts';
import type { Card } from '../card.ts';
import { take } from '../queries.ts';
import type { StoredReport } from '../records.ts';
import { cot } from './cot.ts';
import { csv } from './csv.ts';
import { geojson } from './geojson.ts';

const FORMATS = { csv, geojson, cot };
export type FormatName = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

const BATCH = 128;

export function exportOf(services: Services, book: ReportBook, cards: Iterator<Card>, name: FormatName): Download {
  async function* batches(): AsyncGenerator<StoredReport[]> {
    for (let batch = take(cards, BATCH); batch.length > 0; batch = take(cards, BATCH)) {
      // This also lets the links have a go, however fast the caller reads.
      yield services.journal.settled(book.readAll(batch));
    }
  }
  const { extension, mediaType, write } = FORMATS[name];
  return new Download(`reports.${extension}`, mediaType, write(batches(), services.time.now()));
}
