import { harmless } from '../../../../runtime/base/harmless.ts';
import { stringifyJson } from '../../../../runtime/encoding/json.ts';
import type { StoredReport } from '../records.ts';
import type { Format } from './format.ts';

function featureOf({ position, ...properties }: StoredReport): string {
  // Longitude first (section 3.1.1), and a null geometry for a report that has no position (section 3.2).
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
