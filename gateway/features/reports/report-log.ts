import { createHash } from 'node:crypto';
import type { Journal } from '../../../runtime/store/journal.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';
import { isNews, type LogEntry, type StoredReport, storedReport, type Version } from './records.ts';

/** Where a report stands. */
export interface Card {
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

/** Without its keys, a card is half the size and much quicker to read. */
const rowOf = ({ id, device, acknowledgedAt, filed, version, change, entries }: Card) =>
  [id, device, acknowledgedAt, filed, version, change, entries] as const;
type CardRow = ReturnType<typeof rowOf>;

function cardOf(number: number, [id, device, acknowledgedAt, filed, version, change, entries]: CardRow): Card {
  return { number, id, device, acknowledgedAt, filed, version, change, entries };
}

/** The report that an id belongs to. A version that `isAwaited` has been corrected, but has not come itself. */
type Claim = readonly [number: number, isAwaited: boolean];

/** Claims by `claimKeyOf`, as read for some versions and then kept up as they are entered. */
export type Claims = Map<string, Claim | undefined>;

/** An entry of the log, with its number. */
export type Change = readonly [change: number, entry: LogEntry];

const LOG = defineTable<LogEntry>('report-log');
const CARDS = defineTable<CardRow>('report-card');
/** The number of a log entry, by report and place in its history. */
const HISTORY = defineTable<number>('report-history');
const CLAIMS = defineTable<Claim>('report-id');
/** The tables that can be rebuilt from the log. */
export const DERIVED_TABLES = [CARDS, HISTORY, CLAIMS];

const range = (from: number, until: number): number[] => Array.from({ length: until - from }, (_, step) => from + step);

/** A digest, since a key must be short and ASCII, and a device may call its agents anything. */
export const claimKeyOf = (author: string, id: string): string =>
  createHash('sha256').update(`${author} ${id}`).digest('base64url').slice(0, 20);

const claimKeysOf = ({ author, id, corrects }: Version): string[] =>
  (corrects === null ? [id] : [id, corrects]).map((each) => claimKeyOf(author, each));

/** The rows that hold reports: a log of all that has happened, and ways into it by number and by id. None is in RAM. */
export class ReportLog {
  constructor(private readonly journal: Journal) {}

  /** Those of entries `after + 1` to `last` that have not been erased. */
  entries(after: number, last: number): Promise<Change[]> {
    return this.#entriesOf(range(after + 1, last + 1));
  }

  /** The rest of the log, as far as it is on disk. */
  entriesAfter(after: number): AsyncGenerator<Change> {
    return LOG.scanNumbered(this.journal, after);
  }

  async card(number: number): Promise<Card | undefined> {
    const row = await CARDS.get(this.journal, number);
    return row && cardOf(number, row);
  }

  /** All that are on disk. */
  async *cards(): AsyncGenerator<Card> {
    for await (const [number, row] of CARDS.scanNumbered(this.journal)) yield cardOf(number, row);
  }

  async cardWithId(author: string, id: string): Promise<Card | undefined> {
    const [number, isAwaited] = (await CLAIMS.get(this.journal, claimKeyOf(author, id))) ?? [];
    return number === undefined || isAwaited ? undefined : this.card(number);
  }

  /** The reports whose latest change is among entries `after + 1` to `last`, in the order of those. */
  async cardsLastChanged(after: number, last: number): Promise<Card[]> {
    const changes = await this.entries(after, last);
    const cards = await Promise.all(changes.map(([, { number }]) => this.card(number)));
    return cards.filter((card, place): card is Card => card?.change === changes[place]?.[0]);
  }

  async claimsOf(versions: readonly Version[]): Promise<Claims> {
    const keys = versions.flatMap(claimKeysOf);
    return new Map(await Promise.all(keys.map(async (key) => [key, await CLAIMS.get(this.journal, key)] as const)));
  }

  async report(card: Card): Promise<StoredReport | undefined> {
    const entry = await LOG.get(this.journal, card.version);
    return entry && 'version' in entry ? storedReport(card, entry.version) : undefined;
  }

  /** Those that have not been erased. */
  async reports(which: readonly (number | Card)[]): Promise<StoredReport[]> {
    const read = async (one: number | Card): Promise<StoredReport | undefined> => {
      const card = typeof one === 'number' ? await this.card(one) : one;
      return card && this.report(card);
    };
    return (await Promise.all(which.map(read))).filter((report) => report !== undefined);
  }

  /** What has happened to a report, oldest first. Places in its history are counted from 0. */
  async history({ number, filed, entries }: Card, from = 0, until = entries): Promise<Change[]> {
    const changeAt = async (place: number) => (place === 0 ? filed : HISTORY.get(this.journal, subkey(number, place)));
    const changes = await Promise.all(range(from, until).map(changeAt));
    return this.#entriesOf(changes.filter((change) => change !== undefined));
  }

  /** @param before the report's card, unless this entry files it */
  append([change, entry]: Change, before: Card | undefined): Card {
    const { journal } = this;
    const card = cardAfter([change, entry], before);
    LOG.put(journal, change, entry);
    CARDS.put(journal, card.number, rowOf(card));
    if (before) HISTORY.put(journal, subkey(card.number, before.entries), change);
    return card;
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

  /** Every other row follows from the log. This makes those that an entry lacks. */
  async complete([change, entry]: Change): Promise<void> {
    const card = await this.card(entry.number);
    // With neither a card nor news, damage to the store has cost the entry that filed it.
    if (card ? card.change >= change : !isNews(entry)) return;
    if ('version' in entry) this.claim(entry.version, entry.number, await this.claimsOf([entry.version]));
    this.append([change, entry], card);
  }

  erase({ number, entries }: Card, history: readonly Change[]): void {
    const { journal } = this;
    CARDS.delete(journal, number);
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

function cardAfter([change, entry]: Change, before: Card | undefined): Card {
  const entries = (before?.entries ?? 0) + 1;
  if (isNews(entry)) {
    const { id, device } = entry.version;
    const filed = before?.filed ?? change;
    // What the coordinator acknowledged is no longer what the report says.
    return { number: entry.number, id, device, acknowledgedAt: null, filed, version: change, change, entries };
  }
  const acknowledgement = entry.type === 'acknowledged' && { acknowledgedAt: entry.answer.at };
  return { ...(before as Card), change, entries, ...acknowledgement };
}
