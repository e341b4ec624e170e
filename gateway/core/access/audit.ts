import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { type Caller, checkIsCurrent, checkMay } from '../../../runtime/node/api/caller.ts';
import type { Call, Route } from '../../../runtime/node/api/route.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable, defineValue, subkey } from '../../../runtime/store/table.ts';
import type { Lockdown } from './lockdown.ts';

export interface AuditEntry {
  readonly number: number;
  readonly time: string;
  /** The name of the API token. */
  readonly who: string;
  readonly action: string;
  readonly subject: string;
  readonly outcome: string;
}

type Row = [time: number, who: string, action: string, subject: string, thread: string | null];

const ENTRIES = defineTable<Row>('audit');
const OUTCOMES = defineTable<string>('audit-outcome');
const COUNT = defineValue<number>('audit-count');
/**
 * Each token has one share of the log for calls that were done and another for calls that were refused, so a flood of
 * calls evicts only that token's entries of the same kind. Both tables are keyed by the token's name and the kind.
 */
const TALLIES = defineTable<{ readonly count: number }>('audit-tally', { codec: RECORD });
const SHARES = defineTable<number>('audit-share');

const ENTRIES_A_SHARE = 100_000;
/** Answers are matched to this many of the latest entries. */
const OPEN_ENTRIES = 10_000;
const LONGEST_TEXT = 300;

const clipped = (text: string): string =>
  text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}...` : text;

/** Who changed or commanded what, and how it ended. An entry is committed together with the change. */
export class Audit {
  #last = 0;
  readonly #byThread = new Map<string, number>();
  readonly #tallies: MemoryTable<{ readonly count: number }>;

  constructor(
    private readonly services: Services,
    private readonly lockdown: Lockdown,
    private readonly entriesAShare = ENTRIES_A_SHARE,
  ) {
    this.#tallies = new MemoryTable(services.journal, TALLIES);
  }

  async restore(): Promise<void> {
    const { journal } = this.services;
    await this.#tallies.restore();
    this.#last = (await COUNT.get(journal)) ?? 0;
    const lastClosed = Math.max(0, this.#last - OPEN_ENTRIES);
    for await (const [number, [, , , , thread]] of ENTRIES.scanNumbered(journal, lastClosed)) {
      // The count may have been lost to damage, and no entry must be written over.
      this.#last = Math.max(this.#last, number);
      if (thread !== null) this.#byThread.set(thread, number);
    }
  }

  /** Runs a call if its caller may make it. Unless it only reads, it is logged, even if it is refused. */
  async perform(route: Route, input: unknown, caller: Caller, signal: AbortSignal): Promise<unknown> {
    checkIsCurrent(caller);
    const result = await this.#performAndLog(route, input, caller, signal);
    // The token may have lapsed while the call waited. A DELETE never waits, and may revoke its own token.
    if (route.method !== 'DELETE') checkIsCurrent(caller);
    return result;
  }

  async #performAndLog(route: Route, input: unknown, caller: Caller, signal: AbortSignal): Promise<unknown> {
    const { journal } = this.services;
    const entries: number[] = [];
    // A call that only reads, such as a backup, is needed most when the disk is full. Its entry waits for room.
    const isReading = route.method === 'GET';
    const record: Call['record'] = (action, subject, thread) => {
      if (journal.trouble && !isReading) throw journal.trouble;
      entries.push(this.#add(caller.name, action, subject, thread));
      return entries.at(-1) as number;
    };
    try {
      this.lockdown.checkAdmits(caller);
      checkMay(caller, ...route.needs);
      const result = await route.handle(input, { caller, signal, record });
      const stored = this.#conclude(entries, caller, 'done');
      if (!isReading) await stored;
      return result;
    } catch (error) {
      if (isReading || journal.trouble) throw error;
      if (entries.length === 0) record(route.needs.join(), `${route.method} ${route.path}`);
      const reason = error instanceof MidgeError ? error.message : 'the gateway failed.';
      for (const entry of entries) this.settle(entry, `refused: ${reason}`);
      await this.#conclude(entries, caller, 'refused');
      throw error;
    }
  }

  /** Counts a call's entries against its token's share, and waits until they are on disk. */
  async #conclude(entries: readonly number[], { name }: Caller, kind: 'done' | 'refused'): Promise<void> {
    const { journal } = this.services;
    for (const entry of entries) {
      const share = subkey(name, kind);
      const count = (this.#tallies.get(share)?.count ?? 0) + 1;
      this.#tallies.set(share, { count });
      SHARES.put(journal, subkey(share, count), entry);
      // If the store cannot be read just now, one entry is never erased, which is harmless.
      if (count > this.entriesAShare) this.#evict(subkey(share, count - this.entriesAShare)).catch(() => undefined);
    }
    if (entries.length > 0) await journal.committed();
  }

  async #evict(key: string): Promise<void> {
    const { journal } = this.services;
    const entry = await SHARES.get(journal, key);
    if (entry === undefined) return;
    for (const table of [ENTRIES, OUTCOMES]) table.delete(journal, entry);
    SHARES.delete(journal, key);
  }

  settle(number: number, outcome: string): void {
    OUTCOMES.put(this.services.journal, number, clipped(outcome));
  }

  /** If a message for the operators answers a logged command, records the outcome. */
  hear({ inReplyTo, performative, content }: Message): void {
    if (inReplyTo === undefined) return;
    const number = this.#byThread.get(inReplyTo);
    if (number === undefined) return;
    const reason = isObject(content) && performative === 'failure' ? `: ${content.code}: ${content.message}` : '';
    this.settle(number, performative === 'inform' ? 'done' : performative + reason);
    if (performative !== 'agree') this.#byThread.delete(inReplyTo);
  }

  /** Oldest first. Without `after`, the latest. */
  async read(after: number | undefined, limit: number): Promise<AuditEntry[]> {
    const { journal } = this.services;
    const rows: [number: number, Row][] = [];
    for await (const entry of ENTRIES.scanNumbered(journal, after ?? Math.max(0, this.#last - limit)))
      if (rows.push(entry) >= limit) break;
    const describe = async ([number, [time, who, action, subject, thread]]: [number, Row]): Promise<AuditEntry> => {
      const outcome = (await OUTCOMES.get(journal, number)) ?? (thread === null ? 'done' : 'sent; no answer');
      return { number, time: new Date(time).toISOString(), who, action, subject, outcome };
    };
    return Promise.all(rows.map(describe));
  }

  #add(who: string, action: string, subject: string, thread: string | undefined): number {
    const { journal, time } = this.services;
    const number = ++this.#last;
    ENTRIES.put(journal, number, [time.now(), who, action, clipped(subject), thread ?? null]);
    COUNT.putLazy(journal, () => this.#last);
    if (thread !== undefined) this.#byThread.set(thread, number);
    keepLatest(this.#byThread, OPEN_ENTRIES);
    return number;
  }
}
