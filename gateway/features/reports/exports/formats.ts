import { harmless } from '../../../../runtime/base/harmless.ts';
import { stringifyJson } from '../../../../runtime/encoding/json.ts';
import { CSV_MEDIA_TYPE, csvOf } from '../../../core/api/csv.ts';
import type { StoredReport } from '../records.ts';

/** A kind of file that reports can be written to, a batch at a time. */
export interface Format {
  readonly extension: string;
  readonly mediaType: string;
  /** Set if there is a limit to how many reports one file can hold. */
  readonly mostReports?: number;
  write(batches: AsyncIterable<readonly StoredReport[]>, now: number): AsyncIterable<string | Uint8Array>;
}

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

function featureOf({ position, ...properties }: StoredReport): string {
  // Longitude first (RFC 7946, section 3.1.1), and a null geometry for a report that has no position (section 3.2).
  const geometry = position && { type: 'Point', coordinates: [position.lon, position.lat] };
  return harmless(stringifyJson({ type: 'Feature', id: properties.number, geometry, properties }));
}

/** RFC 7946. */
export const geojson: Format = {
  extension: 'geojson',
  mediaType: 'application/geo+json',
  async *write(batches) {
    yield '{"type":"FeatureCollection","features":[';
    let separator = '\n';
    for await (const reports of batches) {
      yield separator + reports.map(featureOf).join(',\n');
      separator = ',\n';
    }
    yield '\n]}\n';
  },
};
