import { createHash } from 'node:crypto';
import type { Journal } from '../../../runtime/store/journal.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';
import { type LogEntry, type StoredReport, setsLatestVersion, storedReport, type Version } from './records.ts';

/** A report's current state, and where its entries are in the log. */
export interface Summary {
  readonly number: number;
  /** Of its latest version. */
  readonly id: string;
  readonly device: string;
  readonly acknowledgedAt: string | null;
  /** The log entries that filed it, that hold its latest version, and that last touched it. */
  readonly filed: number;
  readonly version: number;
  readonly change: number;
  /** How many entries its history has. */
  readonly entries: number;
}

/** Without its field names, a summary is half the size and much quicker to read. */
const rowOf = ({ id, device, acknowledgedAt, filed, version, change, entries }: Summary) =>
  [id, device, acknowledgedAt, filed, version, change, entries] as const;
type SummaryRow = ReturnType<typeof rowOf>;

function summaryOf(number: number, [id, device, acknowledgedAt, filed, version, change, entries]: SummaryRow): Summary {
  return { number, id, device, acknowledgedAt, filed, version, change, entries };
}

/** The report that an id belongs to. `isAwaited`: a correction has named the id, but that version has not arrived. */
type Claim = readonly [number: number, isAwaited: boolean];

/** Claims by `claimKeyOf`, read for a batch of versions and updated as each is logged. */
export type Claims = Map<string, Claim | undefined>;

/** An entry of the log, with its number. */
export type Change = readonly [change: number, entry: LogEntry];

const LOG = defineTable<LogEntry>('report-log');
const SUMMARIES = defineTable<SummaryRow>('report-card');
/** The number of a log entry, by report and place in its history. */
const HISTORY = defineTable<number>('report-history');
const CLAIMS = defineTable<Claim>('report-id');
/** The tables that can be rebuilt from the log. */
export const DERIVED_TABLES = [SUMMARIES, HISTORY, CLAIMS];

const range = (from: number, until: number): number[] => Array.from({ length: until - from }, (_, step) => from + step);

/** A digest, since a key must be short and ASCII, and a device may call its agents anything. */
export const claimKeyOf = (author: string, id: string): string =>
  createHash('sha256').update(`${author} ${id}`).digest('base64url').slice(0, 20);

const claimKeysOf = ({ author, id, corrects }: Version): string[] =>
  (corrects === null ? [id] : [id, corrects]).map((each) => claimKeyOf(author, each));

/** The rows that hold reports: a log of every change, and indexes into it by number and by id. None is in RAM. */
export class ReportLog {
  constructor(private readonly journal: Journal) {}

  /** The entries `after + 1` to `last`, except those that have been erased. */
  entries(after: number, last: number): Promise<Change[]> {
    return this.#entriesOf(range(after + 1, last + 1));
  }

  /** The rest of the log, as far as it is on disk. */
  entriesAfter(after: number): AsyncGenerator<Change> {
    return LOG.scanNumbered(this.journal, after);
  }

  async summary(number: number): Promise<Summary | undefined> {
    const row = await SUMMARIES.get(this.journal, number);
    return row && summaryOf(number, row);
  }

  /** All that are on disk. */
  async *summaries(): AsyncGenerator<Summary> {
    for await (const [number, row] of SUMMARIES.scanNumbered(this.journal)) yield summaryOf(number, row);
  }

  async summaryWithId(author: string, id: string): Promise<Summary | undefined> {
    const [number, isAwaited] = (await CLAIMS.get(this.journal, claimKeyOf(author, id))) ?? [];
    return number === undefined || isAwaited ? undefined : this.summary(number);
  }

  /** The reports whose latest change is among entries `after + 1` to `last`, in the order of those. */
  async summariesLastChanged(after: number, last: number): Promise<Summary[]> {
    const changes = await this.entries(after, last);
    const summaries = await Promise.all(changes.map(([, { number }]) => this.summary(number)));
    return summaries.filter((summary, place): summary is Summary => summary?.change === changes[place]?.[0]);
  }

  async claimsOf(versions: readonly Version[]): Promise<Claims> {
    const keys = versions.flatMap(claimKeysOf);
    return new Map(await Promise.all(keys.map(async (key) => [key, await CLAIMS.get(this.journal, key)] as const)));
  }

  async report(summary: Summary): Promise<StoredReport | undefined> {
    const entry = await LOG.get(this.journal, summary.version);
    return entry && 'version' in entry ? storedReport(summary, entry.version) : undefined;
  }

  /** Leaves out those that have been erased. */
  async reports(which: readonly (number | Summary)[]): Promise<StoredReport[]> {
    const read = async (one: number | Summary): Promise<StoredReport | undefined> => {
      const summary = typeof one === 'number' ? await this.summary(one) : one;
      return summary && this.report(summary);
    };
    return (await Promise.all(which.map(read))).filter((report) => report !== undefined);
  }

  /** What has happened to a report, oldest first. Places in its history are counted from 0. */
  async history({ number, filed, entries }: Summary, from = 0, until = entries): Promise<Change[]> {
    const changeAt = async (place: number) => (place === 0 ? filed : HISTORY.get(this.journal, subkey(number, place)));
    const changes = await Promise.all(range(from, until).map(changeAt));
    return this.#entriesOf(changes.filter((change) => change !== undefined));
  }

  /** @param before the report's summary, unless this entry files it */
  append([change, entry]: Change, before: Summary | undefined): Summary {
    const { journal } = this;
    const summary = summaryAfter([change, entry], before);
    LOG.put(journal, change, entry);
    SUMMARIES.put(journal, summary.number, rowOf(summary));
    if (before) HISTORY.put(journal, subkey(summary.number, before.entries), change);
    return summary;
  }

  /** Notes that a version's id, and the id that it corrects, belong to a report. */
  claim(version: Version, number: number, claims: Claims): void {
    for (const [place, key] of claimKeysOf(version).entries()) {
      const isAwaited = place > 0;
      if (isAwaited && claims.get(key)) continue;
      claims.set(key, [number, isAwaited]);
      CLAIMS.put(this.journal, key, [number, isAwaited]);
    }
  }

  /** Rebuilds the derived rows that an entry lacks. */
  async complete([change, entry]: Change): Promise<void> {
    const summary = await this.summary(entry.number);
    // With no summary and no new version, the entry that filed the report was lost to damage.
    if (summary ? summary.change >= change : !setsLatestVersion(entry)) return;
    if ('version' in entry) this.claim(entry.version, entry.number, await this.claimsOf([entry.version]));
    this.append([change, entry], summary);
  }

  erase({ number, entries }: Summary, history: readonly Change[]): void {
    const { journal } = this;
    SUMMARIES.delete(journal, number);
    for (const place of range(1, entries)) HISTORY.delete(journal, subkey(number, place));
    for (const [change, entry] of history) {
      LOG.delete(journal, change);
      if ('version' in entry) for (const key of claimKeysOf(entry.version)) CLAIMS.delete(journal, key);
    }
  }

  async #entriesOf(changes: readonly number[]): Promise<Change[]> {
    const read = async (change: number) => [change, await LOG.get(this.journal, change)] as const;
    return (await Promise.all(changes.map(read))).filter((pair): pair is Change => pair[1] !== undefined);
  }
}

function summaryAfter([change, entry]: Change, before: Summary | undefined): Summary {
  const entries = (before?.entries ?? 0) + 1;
  if (setsLatestVersion(entry)) {
    const { id, device } = entry.version;
    const filed = before?.filed ?? change;
    // What the coordinator acknowledged is no longer what the report says.
    return { number: entry.number, id, device, acknowledgedAt: null, filed, version: change, change, entries };
  }
  const acknowledgement = entry.type === 'acknowledged' && { acknowledgedAt: entry.answer.at };
  return { ...(before as Summary), change, entries, ...acknowledgement };
}
