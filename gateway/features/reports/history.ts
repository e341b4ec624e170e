import type { DeliveryStatus } from '../../../runtime/node/delivery/deliveries.ts';
import { type Difference, differencesBetween } from './differences.ts';
import { type Answer, setsLatestVersion, type Version } from './records.ts';
import type { ReportLog, Summary } from './report-log.ts';

export interface VersionEntry extends Version {
  readonly type: 'filed' | 'corrected' | 'overtaken';
  /** What a correction changed. For a version that came late, what has been changed since. */
  readonly changes: readonly Difference[];
}

/** `not-sent`: the report's device was not in the fleet. */
export type AnswerDelivery = DeliveryStatus | 'not-sent';

export interface AnswerEntry extends Answer {
  readonly type: 'acknowledged' | 'replied';
  readonly delivery: AnswerDelivery | null;
}

export type HistoryEntry = VersionEntry | AnswerEntry;

export interface History {
  readonly history: readonly HistoryEntry[];
  /** How many entries come before those. It is the `upTo` that gives them. */
  readonly earlier: number;
}

const PAGE = 1000;

/** The last page of a report's first `upTo` entries. */
export async function historyOf(
  log: ReportLog,
  summary: Summary,
  deliveryOf: (answer: Answer) => AnswerDelivery | null,
  upTo = summary.entries,
): Promise<History> {
  const until = Math.min(upTo, summary.entries);
  const earlier = Math.max(0, until - PAGE);
  const entries = (await log.history(summary, earlier, until)).map(([, entry]) => entry);
  let current = entries.some((entry) => 'version' in entry) ? await versionBefore(log, summary, earlier) : undefined;
  const history = entries.map((entry): HistoryEntry => {
    if ('answer' in entry) return { type: entry.type, ...entry.answer, delivery: deliveryOf(entry.answer) };
    const { type, version } = entry;
    const [from, to] = setsLatestVersion(entry) ? [current, version] : [version, current];
    current = to;
    return { type, ...version, changes: from && to ? differencesBetween(from, to) : [] };
  });
  return { history, earlier };
}

/** What the report said just before a place in its history. */
async function versionBefore(log: ReportLog, summary: Summary, place: number): Promise<Version | undefined> {
  for (let until = place; until > 0; until -= PAGE) {
    const changes = await log.history(summary, Math.max(0, until - PAGE), until);
    const latest = changes.map(([, entry]) => entry).findLast(setsLatestVersion);
    if (latest) return latest.version;
  }
  return undefined;
}
