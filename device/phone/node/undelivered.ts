import type { SavedReport } from '../../../runtime/features/reports/report-file.ts';
import { filingIn, isReport } from '../../../runtime/features/reports/wire-form.ts';
import { LANES, type Outbox } from '../../../runtime/link/outbox.ts';

/** The stored reports that the gateway has not confirmed. Lane order puts each before its correction. */
export function undeliveredReports(outbox: Outbox): SavedReport[] {
  const reports: SavedReport[] = [];
  for (const lane of LANES) {
    for (let number = outbox.first(lane); number < outbox.end(lane); number++) {
      const message = outbox.at(lane, number)?.parcel?.message;
      if (message && isReport(message)) reports.push({ author: message.sender, ...filingIn(message) });
    }
  }
  return reports;
}
