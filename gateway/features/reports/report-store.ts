import { Alarm } from '../../../runtime/base/clock.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { oneAtATime } from '../../../runtime/base/one-at-a-time.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import type { Filing } from '../../../runtime/features/reports/report.ts';
import type { Call } from '../../../runtime/node/api.ts';
import type { Caller } from '../../../runtime/node/caller.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { DiskQueue } from '../../../runtime/store/durable-queue.ts';
import { defineTable, defineValue } from '../../../runtime/store/table.ts';
import type { ErasableLog } from '../../core/retention/erasable-log.ts';
import type { Filter } from './filter.ts';
import { blockOf, ReportIndex } from './index/report-index.ts';
import { Search } from './index/search.ts';
import { type Answer, type LogEntry, type Version, versionOf } from './records.ts';
import { type Card, type Change, type Claims, claimKeyOf, ReportLog } from './report-log.ts';
import { clearIfDamaged } from './salvage.ts';

const TRAY = defineTable<Version>('report-tray');
const TRAY_ENDS = defineValue<[number, number]>('report-tray');

const BATCH = 1024;
const RETRY_AFTER = 1000;

/** Every report, once. It is all in the store, so neither memory nor the time to start grows with their number. */
export class ReportStore implements ErasableLog {
  readonly ledger: ReportLog;
  /** Rings at each entry in the log. */
  readonly bell: Signal;
  readonly #index: ReportIndex;
  /**
   * Reports that have been accepted, and are not in the log yet. Telling whether one is new takes a read of the store,
   * which a link cannot wait for. With the embedded store that is done before the commit, and the disk never sees them.
   */
  readonly #tray: DiskQueue<Version>;
  readonly #retry: Alarm;
  /** Changes depend on what they read from the store, so they go one at a time. */
  readonly #inTurn = oneAtATime();
  #isEntering = false;
  #hasComplained = false;
  #isClosed = false;

  constructor(
    private readonly node: Node,
    private readonly onEntry: (entry: LogEntry, card: Card) => void,
  ) {
    const { journal, clock } = node.services;
    this.ledger = new ReportLog(journal);
    this.bell = new Signal(clock);
    this.#index = new ReportIndex(journal);
    this.#tray = new DiskQueue(journal, TRAY, TRAY_ENDS);
    this.#retry = new Alarm(clock, () => void this.#keepUp());
  }

  async restore(): Promise<void> {
    const { journal } = this.node.services;
    await this.#index.restore();
    const lastKnown = await clearIfDamaged(this.node, this.ledger, this.#index);
    for await (const [change, entry] of this.ledger.entriesAfter(this.lastChange)) {
      await this.ledger.complete([change, entry]);
      await this.#index.open(entry.number);
      this.#index.apply(entry, change);
      if (journal.backlog >= 4 * BATCH) await journal.settled();
    }
    this.#index.skipTo(lastKnown);
    await this.#tray.restore();
    void this.#keepUp();
  }

  /** The number of the log's last entry. */
  get lastChange(): number {
    return this.#index.mark.change;
  }

  /** Up to this entry, the log holds only the history of reports that have changed since. The rest is erased. */
  get erasedThrough(): number {
    return this.#index.mark.erasedThrough;
  }

  /** Accepts a report in the journal's current commit. One that has come before will change nothing. */
  file(filing: Filing, author: string): void {
    this.#tray.push(versionOf(filing, author, this.node.services.time.now()));
    if (!this.#retry.isSet) void this.#keepUp();
  }

  /** Resolves once all that has been accepted so far can be read. */
  async caughtUp(): Promise<void> {
    for (const { last } = this.#tray; this.#tray.removed < last; ) await this.#inTurn(() => this.#enterSome());
  }

  async search(filter: Filter, call: Pick<Call, 'caller' | 'signal'>): Promise<Search> {
    await this.caughtUp();
    return new Search(this.#index, this.node.services.clock, filter, call);
  }

  /** Where a report stands, if the caller has one with that number. */
  async find(number: number, caller: Caller): Promise<Card | undefined> {
    const card = await this.ledger.card(number);
    return card && caller.reaches(card.device) ? card : undefined;
  }

  /** @param decide is given what `find` finds, and runs in the same commit as the answer that it gives, if any */
  answer(number: number, caller: Caller, decide: (card: Card) => Answer | undefined): Promise<Card | undefined> {
    return this.#inTurn(async () => {
      const card = await this.find(number, caller);
      if (!card) return undefined;
      await this.#index.open(number);
      const answer = decide(card);
      return answer
        ? this.#append({ type: answer.text === null ? 'acknowledged' : 'replied', number, answer }, card)
        : card;
    });
  }

  async *arrivals(): AsyncGenerator<[change: number, time: number]> {
    for await (const [change, entry] of this.ledger.entriesAfter(this.erasedThrough))
      yield [change, Date.parse('version' in entry ? entry.version.receivedAt : entry.answer.at)];
  }

  /** Erases the reports that nothing has happened to since an entry, which should be close to `erasedThrough`. */
  eraseThrough(change: number): Promise<void> {
    return this.#inTurn(async () => {
      const cards = await this.ledger.cardsLastChanged(this.erasedThrough, change);
      for (const block of new Set(cards.map(({ number }) => blockOf(number))))
        await this.#erase(cards.filter(({ number }) => blockOf(number) === block));
      await this.#index.trim(change);
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#retry.clear();
  }

  async #keepUp(): Promise<void> {
    if (this.#isEntering) return;
    this.#isEntering = true;
    try {
      while (this.#tray.length > 0 && !this.#isClosed) {
        if ((await this.#inTurn(() => this.#enterSome())) === BATCH) await this.node.services.journal.committed();
        this.#hasComplained = false;
      }
    } catch (error) {
      if (this.#isClosed) return;
      if (!this.#hasComplained)
        this.node.notice(`new reports are kept, but not listed yet: ${messageOf(error)}`, 'error');
      this.#hasComplained = true;
      this.#retry.set(RETRY_AFTER);
    } finally {
      this.#isEntering = false;
    }
  }

  /** @returns how many it took from the tray */
  async #enterSome(): Promise<number> {
    const versions = await this.#tray.peek(BATCH);
    const claims = await this.ledger.claimsOf(versions.filter((version) => version !== undefined));
    for (const version of versions) {
      if (version) await this.#enter(version, claims);
      else this.#tray.shift();
    }
    return versions.length;
  }

  async #enter(version: Version, claims: Claims): Promise<void> {
    const { author, id, corrects } = version;
    const own = claims.get(claimKeyOf(author, id));
    if (own?.[1] === false) return this.#tray.shift();
    const earlier = own ?? (corrects === null ? undefined : claims.get(claimKeyOf(author, corrects)));
    const card = earlier && (await this.ledger.card(earlier[0]));
    const number = card?.number ?? this.#index.mark.number + 1;
    await this.#index.open(number);
    this.ledger.claim(version, number, claims);
    this.#append({ type: card ? (own ? 'overtaken' : 'corrected') : 'filed', number, version }, card);
    this.#tray.shift();
  }

  #append(entry: LogEntry, before: Card | undefined): Card {
    this.#index.apply(entry);
    const card = this.ledger.append([this.lastChange, entry], before);
    this.onEntry(entry, card);
    this.bell.ring();
    return card;
  }

  /** @param cards of one block */
  async #erase(cards: readonly Card[]): Promise<void> {
    const histories = await Promise.all(cards.map((card) => this.ledger.history(card)));
    await this.#index.open((cards[0] as Card).number);
    for (const [place, card] of cards.entries()) this.ledger.erase(card, histories[place] as Change[]);
    this.#index.erase(cards.map(({ number }) => number));
  }
}
