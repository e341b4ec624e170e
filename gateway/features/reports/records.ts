import { nodeOf } from '../../../runtime/acl/address.ts';
import type { ValueObject } from '../../../runtime/encoding/value.ts';
import type { Filing, Position, Severity } from '../../../runtime/features/reports/report.ts';
import { isoTime, isPossibleTime } from '../../core/times.ts';

/** One version of a report: as it was first filed, or as a correction left it. */
export interface Version {
  readonly id: string;
  readonly kind: string;
  readonly severity: Severity;
  readonly place: string | null;
  readonly position: Position | null;
  readonly notes: string | null;
  readonly details: ValueObject | null;
  readonly corrects: string | null;
  readonly device: string;
  readonly author: string;
  readonly observedAt: string;
  /** The device's clock could not be relied on. If its time was impossible, `observedAt` is the time received. */
  readonly isTimeUnsure: boolean;
  readonly receivedAt: string;
}

/** A report as the API, the exports and the webhook give it: its latest version, under a number that never changes. */
export interface StoredReport extends Version {
  readonly number: number;
  readonly acknowledgedAt: string | null;
}

/** An operator's acknowledgement of a report, or reply to it. */
export interface Answer {
  readonly at: string;
  readonly by: string;
  /** Null for an acknowledgement. */
  readonly text: string | null;
  /** The message that told the device, if there was a device to tell. */
  readonly messageId: string | null;
}

/** An entry that gives a report its latest version. */
type NewVersion = { readonly type: 'filed' | 'corrected'; readonly number: number; readonly version: Version };

/** A row of the report log. A version that is `overtaken` came after its own correction. */
export type LogEntry =
  | NewVersion
  | { readonly type: 'overtaken'; readonly number: number; readonly version: Version }
  | { readonly type: 'acknowledged' | 'replied'; readonly number: number; readonly answer: Answer };

export const setsLatestVersion = (entry: LogEntry): entry is NewVersion =>
  entry.type === 'filed' || entry.type === 'corrected';

export const storedReport = (
  { number, acknowledgedAt }: Pick<StoredReport, 'number' | 'acknowledgedAt'>,
  version: Version,
): StoredReport => ({ number, ...version, acknowledgedAt });

export function versionOf(filing: Filing, author: string, now: number): Version {
  const isPossible = isPossibleTime(filing.observedAt, now);
  return {
    id: filing.id,
    kind: filing.kind,
    severity: filing.severity,
    place: filing.place ?? null,
    position: filing.position ?? null,
    notes: filing.notes ?? null,
    details: filing.details ?? null,
    corrects: filing.corrects ?? null,
    device: nodeOf(author),
    author,
    observedAt: isoTime(isPossible ? filing.observedAt : now),
    isTimeUnsure: filing.isTimeGuessed || !isPossible,
    receivedAt: isoTime(now),
  };
}
