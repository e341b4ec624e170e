import * as v from 'valibot';
import { isAddress, nodeOf } from '../../acl/address.ts';
import { isMoment } from '../../acl/message.ts';
import { attempt } from '../../base/attempt.ts';
import { checked } from '../../base/checking.ts';
import { refuse } from '../../base/errors.ts';
import { fromJson, parseJson, stringifyJson } from '../../encoding/json.ts';
import { isObject } from '../../encoding/value.ts';
import { REPORT_FIELDS, ReportId } from './checks.ts';
import type { Filing } from './report.ts';

/*
 * Reports that a device could not deliver, as a file. Each keeps its author and its id, by which a gateway identifies a
 * report, so it counts once however often and by whichever way it comes.
 */

const FORMAT = 'midge-reports-1';

export interface SavedReport extends Filing {
  readonly author: string;
}

const SavedReportSchema = v.strictObject({
  ...REPORT_FIELDS,
  id: ReportId,
  author: v.pipe(v.string(), v.check<string, string>(isAddress, 'expected an address, such as sitrep@phone-anna')),
  observedAt: v.pipe(
    v.string(),
    v.check<string, string>(isMoment, 'expected a time in ISO 8601'),
    v.transform(Date.parse),
  ),
  isTimeGuessed: v.boolean(),
});

const FileSchema = v.object({ reports: v.array(SavedReportSchema) });

export function writeReportFile(reports: readonly SavedReport[]): string {
  const readable = reports.map((report) => ({ ...report, observedAt: new Date(report.observedAt).toISOString() }));
  return `${stringifyJson({ format: FORMAT, reports: readable }, 2)}\n`;
}

export function readReportFile(text: string): SavedReport[] {
  const { value: file } = attempt(() => fromJson(parseJson(text), 'file', 4));
  if (!isObject(file) || file.format !== FORMAT) refuse('That is not a whole file of reports, as a phone saves one.');
  return checked(FileSchema, file, 'a saved report').reports;
}

/** The devices on which some reports were filed. */
export const devicesOf = (reports: readonly SavedReport[]): string[] => [
  ...new Set(reports.map(({ author }) => nodeOf(author))),
];
