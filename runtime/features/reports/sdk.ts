import type { Report } from './report.ts';

export interface ReportsContext {
  /** Files a report with the gateway. Needs the `report` grant. Returns its id, which is its message's `replyWith`. */
  report(report: Report): string;
}
