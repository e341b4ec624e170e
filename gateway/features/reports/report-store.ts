import { Alarm } from '../../../runtime/base/clock.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { oneAtATime } from '../../../runtime/base/one-at-a-time.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import type { Filing } from '../../../runtime/features/reports/report.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import type { Call } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Loss } from '../../../runtime/store/damage.ts';
import { DiskQueue } from '../../../runtime/store/durable-queue.ts';
import { defineTable, defineValue } from '../../../runtime/store/table.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { ErasableLog } from '../../core/retention/erasable-log.ts';
import type { Filter } from './filter.ts';
import { BLOCKS, blockOf, ReportIndex } from './index/report-index.ts';
import { Search } from './index/search.ts';
import { type Answer, type LogEntry, setsLatestVersion, storedReport, type Version, versionOf } from './records.ts';
import { type Change, type Claims, claimKeyOf, DERIVED_TABLES, ReportLog, type Summary } from './report-log.ts';

const INCOMING = defineTable<Version>('report-tray');
const INCOMING_ENDS = defineValue<[number, number]>('report-tray');

const BATCH = 1024;
const MOST_PENDING_WRITES = 4096;
const RETRY_AFTER = 1000;

/** Every row about reports has a key between these. */
const [FIRST_KEY, LAST_KEY] = ['report-', 'report.'];
const MOST_NAMED = 100;

const touchesReports = (loss: Loss): boolean =>
  typeof loss === 'string' ? loss.startsWith(FIRST_KEY) : loss[0] < LAST_KEY && FIRST_KEY < loss[1];

/** Holds each report once. All of it is on disk, so neither memory nor the time to start grows with their number. */
export class ReportStore implements ErasableLog {
  readonly log: ReportLog;
  /** Rings at each entry in the log. */
  readonly updated: Signal;
  readonly #index: ReportIndex;
  /**
   * Reports that have been accepted, and are not in the log yet. Telling whether one is new takes a read of the store,
   * which a link cannot wait for. With the embedded store that is done before the commit, and the disk never sees them.
   */
  readonly #incoming: DiskQueue<Version>;
  readonly #retry: Alarm;
  /** Each change reads before it writes, so they run one at a time. */
  readonly #inTurn = oneAtATime();
  #isDraining = false;
  #hasLoggedFailure = false;
  #isClosed = false;

  constructor(
    private readonly node: Node,
    private readonly published: Gateway['published'],
  ) {
    const { journal, clock } = node.services;
    this.log = new ReportLog(journal);
    this.updated = new Signal(clock);
    this.#index = new ReportIndex(journal);
    this.#incoming = new DiskQueue(journal, INCOMING, INCOMING_ENDS);
    this.#retry = new Alarm(clock, () => void this.#drain());
  }

  async restore(): Promise<void> {
    const { journal } = this.node.services;
    await this.#index.restore();
    const lastKnown = await this.#clearIfDamaged();
    for await (const [change, entry] of this.log.entriesAfter(this.lastChange)) {
      await this.log.complete([change, entry]);
      await this.#index.open(entry.number);
      this.#index.apply(entry, change);
      if (journal.backlog >= MOST_PENDING_WRITES) await journal.settled();
    }
    this.#index.skipTo(lastKnown);
    await this.#incoming.restore();
    void this.#drain();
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
    this.#incoming.push(versionOf(filing, author, this.node.services.time.now()));
    if (!this.#retry.isSet) void this.#drain();
  }

  /** Resolves once all that has been accepted so far can be read. */
  async caughtUp(): Promise<void> {
    for (const { last } = this.#incoming; this.#incoming.removed < last; )
      await this.#inTurn(() => this.#ingestBatch());
  }

  async search(filter: Filter, call: Pick<Call, 'caller' | 'signal'>): Promise<Search> {
    await this.caughtUp();
    return new Search(this.#index, this.node.services.clock, filter, call);
  }

  /** A report's summary, if it exists and the caller may see it. */
  async find(number: number, caller: Caller): Promise<Summary | undefined> {
    const summary = await this.log.summary(number);
    return summary && caller.reaches(summary.device) ? summary : undefined;
  }

  /** Logs the answer that `decide` returns, if any, in the same commit as what `decide` itself writes. */
  answer(
    number: number,
    caller: Caller,
    decide: (summary: Summary) => Answer | undefined,
  ): Promise<Summary | undefined> {
    return this.#inTurn(async () => {
      const summary = await this.find(number, caller);
      if (!summary) return undefined;
      await this.#index.open(number);
      const answer = decide(summary);
      return answer
        ? this.#append({ type: answer.text === null ? 'acknowledged' : 'replied', number, answer }, summary)
        : summary;
    });
  }

  async *arrivals(): AsyncGenerator<[change: number, time: number]> {
    for await (const [change, entry] of this.log.entriesAfter(this.erasedThrough))
      yield [change, Date.parse('version' in entry ? entry.version.receivedAt : entry.answer.at)];
  }

  /** Erases the reports that nothing has happened to since an entry, which should be close to `erasedThrough`. */
  eraseThrough(change: number): Promise<void> {
    return this.#inTurn(async () => {
      const summaries = await this.log.summariesLastChanged(this.erasedThrough, change);
      for (const block of new Set(summaries.map(({ number }) => blockOf(number)))) {
        const inBlock = summaries.filter(({ number }) => blockOf(number) === block);
        const histories = await Promise.all(inBlock.map((summary) => this.log.history(summary)));
        await this.#index.open((inBlock[0] as Summary).number);
        for (const [place, summary] of inBlock.entries()) this.log.erase(summary, histories[place] as Change[]);
        this.#index.erase(inBlock.map(({ number }) => number));
      }
      await this.#index.trim(change);
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#retry.clear();
  }

  /**
   * If damage may have cost rows about reports, deletes all that are derived from the log, so that they are rebuilt.
   * A missing row would hide reports that the log still has.
   * @returns the last entry that the log is known to have had, whose number must not be used again
   */
  async #clearIfDamaged(): Promise<number> {
    const { journal } = this.node.services;
    if (!journal.losses?.some(touchesReports)) return 0;
    let { change, number } = this.#index.mark;
    const lost: number[] = [];
    for await (const summary of this.log.summaries()) {
      change = Math.max(change, summary.change);
      number = Math.max(number, summary.number);
      if (!(await this.log.report(summary))) lost.push(summary.number);
    }
    if (lost.length > 0) {
      const named = lost.slice(0, MOST_NAMED).join(', ') + (lost.length > MOST_NAMED ? ' and more' : '');
      this.node.notice(`damage to the store has cost these reports their latest version: ${named}.`, 'error');
    }
    this.#index.startAgain(number);
    for (const table of [...DERIVED_TABLES, BLOCKS]) await table.clear(journal, MOST_PENDING_WRITES);
    return change;
  }

  async #drain(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    try {
      while (this.#incoming.length > 0 && !this.#isClosed) {
        if ((await this.#inTurn(() => this.#ingestBatch())) === BATCH) await this.node.services.journal.committed();
        this.#hasLoggedFailure = false;
      }
    } catch (error) {
      if (this.#isClosed) return;
      if (!this.#hasLoggedFailure)
        this.node.notice(`new reports are kept, but not listed yet: ${messageOf(error)}`, 'error');
      this.#hasLoggedFailure = true;
      this.#retry.set(RETRY_AFTER);
    } finally {
      this.#isDraining = false;
    }
  }

  /** @returns how many it took from the queue */
  async #ingestBatch(): Promise<number> {
    const versions = await this.#incoming.peek(BATCH);
    const claims = await this.log.claimsOf(versions.filter((version) => version !== undefined));
    for (const version of versions) {
      if (version) await this.#ingest(version, claims);
      else this.#incoming.shift();
    }
    return versions.length;
  }

  async #ingest(version: Version, claims: Claims): Promise<void> {
    const { author, id, corrects } = version;
    const own = claims.get(claimKeyOf(author, id));
    if (own?.[1] === false) return this.#incoming.shift();
    const earlier = own ?? (corrects === null ? undefined : claims.get(claimKeyOf(author, corrects)));
    const summary = earlier && (await this.log.summary(earlier[0]));
    const number = summary?.number ?? this.#index.mark.number + 1;
    await this.#index.open(number);
    this.log.claim(version, number, claims);
    this.#append({ type: summary ? (own ? 'overtaken' : 'corrected') : 'filed', number, version }, summary);
    this.#incoming.shift();
  }

  #append(entry: LogEntry, before: Summary | undefined): Summary {
    this.#index.apply(entry);
    const summary = this.log.append([this.lastChange, entry], before);
    if (setsLatestVersion(entry)) this.published.emit(`report.${entry.type}`, storedReport(summary, entry.version));
    else if ('answer' in entry) {
      const { by, text } = entry.answer;
      this.published.emit(`report.${entry.type}`, { number: summary.number, id: summary.id, by, text });
    }
    this.updated.notify();
    return summary;
  }
}
