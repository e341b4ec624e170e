import { decodeStored, encodeCbor } from '../../runtime/encoding/cbor.ts';
import { MidgeError } from '../../runtime/errors.ts';
import type { Services } from '../../runtime/host/services.ts';
import { Bell } from '../../runtime/node/bell.ts';
import type { Filing } from '../../runtime/reports/report.ts';
import { sortable } from '../../runtime/store/store.ts';
import { type Card, factsOf } from './card.ts';
import { type Answer, type LogEntry, type StoredReport, type Version, versionOf } from './records.ts';

const LOG = 'report-log/';

const keyOf = (author: string, id: string): string => `${author} ${id}`;

export const storedReport = (
  { number, acknowledgedAt }: Pick<Card, 'number' | 'acknowledgedAt'>,
  version: Version,
): StoredReport => ({
  number,
  ...version,
  acknowledgedAt,
});

/** Every report, once. On disk it is a log that only grows; in RAM, a card for each report, rebuilt from that log. */
export class ReportBook {
  /** In the order received. A report's number is its position here, from 1. */
  readonly cards: Card[] = [];
  /** The card that each log entry is about. A change's number is its position here, from 1. */
  readonly changes: Card[] = [];
  readonly bell: Bell;
  readonly #byId = new Map<string, Card>();
  /** Versions that have been corrected, but have not come themselves. */
  readonly #overtaken = new Map<string, Card>();

  constructor(
    private readonly services: Services,
    private readonly onEntry: (entry: LogEntry, card: Card) => void,
  ) {
    this.bell = new Bell(services.clock);
  }

  async restore(): Promise<void> {
    for await (const [, bytes] of this.services.journal.scan(LOG)) this.#index(decodeStored<LogEntry>(bytes));
  }

  /** Enters a report in the journal's current commit, unless it has come before. */
  file(filing: Filing, author: string): Card {
    const known = this.findById(author, filing.id);
    if (known) return known;
    const overtaken = this.#overtaken.get(keyOf(author, filing.id));
    const correctedKey = keyOf(author, filing.corrects ?? '');
    const corrected = this.#byId.get(correctedKey) ?? this.#overtaken.get(correctedKey);
    return this.#append({
      type: overtaken ? 'overtaken' : corrected ? 'corrected' : 'filed',
      number: (overtaken ?? corrected)?.number ?? this.cards.length + 1,
      version: versionOf(filing, author, this.services.time.now()),
    });
  }

  answer({ number }: Card, answer: Answer): void {
    this.#append({ type: answer.text === null ? 'acknowledged' : 'replied', number, answer });
  }

  findById(author: string, id: string): Card | undefined {
    return this.#byId.get(keyOf(author, id));
  }

  async read(card: Card): Promise<StoredReport> {
    // The card may change while the disk is read. Copying it whole would leave an export much slow-dying garbage.
    const { number, acknowledgedAt } = card;
    const { version } = (await this.entry(card.version)) as LogEntry & { version: Version };
    return storedReport({ number, acknowledgedAt }, version);
  }

  readAll(cards: readonly Card[]): Promise<StoredReport[]> {
    return Promise.all(cards.map((card) => this.read(card)));
  }

  /** All that has happened to a report, oldest first. */
  history(card: Card): Promise<LogEntry[]> {
    const entries: Promise<LogEntry>[] = [];
    for (let index = this.changes.indexOf(card); index >= 0; index = this.changes.indexOf(card, index + 1))
      entries.push(this.entry(index + 1));
    return Promise.all(entries);
  }

  async entry(change: number): Promise<LogEntry> {
    const bytes = await this.services.journal.get(LOG + sortable(change));
    if (!bytes) throw new MidgeError('storage', `entry ${change} of the report log is missing. Restore a backup.`);
    return decodeStored<LogEntry>(bytes);
  }

  #append(entry: LogEntry): Card {
    const card = this.#index(entry);
    this.services.journal.put(LOG + sortable(card.change), encodeCbor(entry));
    this.onEntry(entry, card);
    this.bell.ring();
    return card;
  }

  #index(entry: LogEntry): Card {
    const { number } = entry;
    const change = this.changes.length + 1;
    if (entry.type === 'filed')
      this.cards.push({ number, version: change, change, acknowledgedAt: null, ...factsOf(entry.version) });
    const card = this.cards[number - 1] as Card;
    this.changes.push(card);
    card.change = change;
    // What the coordinator acknowledged is no longer what the report says.
    if (entry.type === 'corrected')
      Object.assign(card, factsOf(entry.version), { version: change, acknowledgedAt: null });
    if (entry.type === 'acknowledged') card.acknowledgedAt = entry.answer.at;
    if ('version' in entry) this.#noteIds(entry.version, card);
    return card;
  }

  #noteIds({ author, id, corrects }: Version, card: Card): void {
    this.#byId.set(keyOf(author, id), card);
    this.#overtaken.delete(keyOf(author, id));
    if (corrects !== null && !this.findById(author, corrects)) this.#overtaken.set(keyOf(author, corrects), card);
  }
}
