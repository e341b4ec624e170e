import { stringifyJson } from '../../../../runtime/encoding/json.ts';
import { CSV_MEDIA_TYPE, csvOf } from '../../../core/api/csv.ts';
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

export const csv: Format = { extension: 'csv', mediaType: CSV_MEDIA_TYPE, write: (batches) => csvOf(COLUMNS, batches) };
