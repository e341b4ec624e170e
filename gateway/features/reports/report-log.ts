import { createHash } from 'node:crypto';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { fromSortable, sortable } from '../../../runtime/store/store.ts';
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

const LOG = 'report-log/';
const CARDS = 'report-card/';

const logKeyOf = (change: number): string => LOG + sortable(change);
const cardKeyOf = (number: number): string => CARDS + sortable(number);
const historyKeyOf = (number: number, place: number): string => `report-history/${sortable(number)}/${sortable(place)}`;
const range = (from: number, until: number): number[] => Array.from({ length: until - from }, (_, step) => from + step);

/** A digest, since a key must be short and ASCII, and a device may call its agents anything. */
export const claimKeyOf = (author: string, id: string): string =>
  `report-id/${createHash('sha256').update(`${author} ${id}`).digest('base64url').slice(0, 20)}`;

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
  async *entriesAfter(after: number): AsyncGenerator<Change> {
    for await (const [key, bytes] of this.journal.scan(LOG, sortable(after)))
      yield [fromSortable(key), decodeStored<LogEntry>(bytes)];
  }

  async card(number: number): Promise<Card | undefined> {
    const row = await this.#get<CardRow>(cardKeyOf(number));
    return row && cardOf(number, row);
  }

  /** All that are on disk. */
  async *cards(): AsyncGenerator<Card> {
    for await (const [key, bytes] of this.journal.scan(CARDS)) yield cardOf(fromSortable(key), decodeStored(bytes));
  }

  async cardWithId(author: string, id: string): Promise<Card | undefined> {
    const [number, isAwaited] = (await this.#get<Claim>(claimKeyOf(author, id))) ?? [];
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
    return new Map(await Promise.all(keys.map(async (key) => [key, await this.#get<Claim>(key)] as const)));
  }

  async report(card: Card): Promise<StoredReport | undefined> {
    const entry = await this.#get<LogEntry>(logKeyOf(card.version));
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
    const changeAt = async (place: number) => (place === 0 ? filed : this.#get<number>(historyKeyOf(number, place)));
    const changes = await Promise.all(range(from, until).map(changeAt));
    return this.#entriesOf(changes.filter((change) => change !== undefined));
  }

  /** @param before the report's card, unless this entry files it */
  append([change, entry]: Change, before: Card | undefined): Card {
    const { journal } = this;
    const card = cardAfter([change, entry], before);
    journal.put(logKeyOf(change), encodeCbor(entry));
    journal.put(cardKeyOf(card.number), encodeCbor(rowOf(card)));
    if (before) journal.put(historyKeyOf(card.number, before.entries), encodeCbor(change));
    return card;
  }

  /** Notes that a version's id, and the id that it corrects, belong to a report. */
  claim(version: Version, number: number, claims: Claims): void {
    for (const [place, key] of claimKeysOf(version).entries()) {
      const isAwaited = place > 0;
      if (isAwaited && claims.get(key)) continue;
      claims.set(key, [number, isAwaited]);
      this.journal.put(key, encodeCbor([number, isAwaited]));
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
    journal.delete(cardKeyOf(number));
    for (const place of range(1, entries)) journal.delete(historyKeyOf(number, place));
    for (const [change, entry] of history) {
      journal.delete(logKeyOf(change));
      if ('version' in entry) for (const key of claimKeysOf(entry.version)) journal.delete(key);
    }
  }

  async #entriesOf(changes: readonly number[]): Promise<Change[]> {
    const read = async (change: number) => [change, await this.#get<LogEntry>(logKeyOf(change))] as const;
    return (await Promise.all(changes.map(read))).filter((pair): pair is Change => pair[1] !== undefined);
  }

  async #get<T>(key: string): Promise<T | undefined> {
    const bytes = await this.journal.get(key);
    return bytes && decodeStored<T>(bytes);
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
