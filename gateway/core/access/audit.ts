import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { Call, Route } from '../../../runtime/node/api.ts';
import { type Caller, checkIsCurrent, checkMay } from '../../../runtime/node/caller.ts';
import { fromSortable, sortable } from '../../../runtime/store/store.ts';
import { AuditShares } from './audit-shares.ts';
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

const ENTRIES_A_SHARE = 100_000;
/** An answer finds its entry if that is among this many of the latest. */
const OPEN_ENTRIES = 10_000;
const LONGEST_TEXT = 300;

const clipped = (text: string): string =>
  text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}...` : text;

/** Who changed or commanded what, and how it ended. An entry is in the same commit as what it tells of. */
export class Audit {
  #last = 0;
  readonly #byThread = new Map<string, number>();
  readonly #shares: AuditShares;

  constructor(
    private readonly services: Services,
    private readonly lockdown: Lockdown,
    entriesAShare = ENTRIES_A_SHARE,
  ) {
    this.#shares = new AuditShares(services.journal, entriesAShare, (number) => {
      for (const kind of ['audit', 'audit-outcome']) services.journal.delete(`${kind}/${sortable(number)}`);
    });
  }

  async restore(): Promise<void> {
    const { journal } = this.services;
    await this.#shares.restore();
    const stored = await journal.get('audit-count');
    this.#last = stored ? decodeStored<number>(stored) : 0;
    for await (const [number, bytes] of journal.scan('audit/', sortable(Math.max(0, this.#last - OPEN_ENTRIES)))) {
      // The count may have been lost to damage, and no entry must be written over.
      this.#last = Math.max(this.#last, fromSortable(number));
      const thread = decodeStored<Row>(bytes)[4];
      if (thread !== null) this.#byThread.set(thread, fromSortable(number));
    }
  }

  /** Runs a call if its caller may make it. Unless it only reads, it goes on the record, refused or not. */
  async perform(route: Route, input: unknown, caller: Caller, signal: AbortSignal): Promise<unknown> {
    checkIsCurrent(caller);
    const result = await this.#onTheRecord(route, input, caller, signal);
    // A call may wait for news for longer than its token lasts. A deletion never waits, and may be of that very token.
    if (route.method !== 'DELETE') checkIsCurrent(caller);
    return result;
  }

  async #onTheRecord(route: Route, input: unknown, caller: Caller, signal: AbortSignal): Promise<unknown> {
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

  async #conclude(entries: readonly number[], { name }: Caller, kind: 'done' | 'refused'): Promise<void> {
    for (const entry of entries) this.#shares.add(entry, name, kind);
    if (entries.length > 0) await this.services.journal.committed();
  }

  settle(number: number, outcome: string): void {
    this.services.journal.put(`audit-outcome/${sortable(number)}`, encodeCbor(clipped(outcome)));
  }

  /** Looks at a message for the operators, in case it answers a command. */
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
    const rows: [key: string, Row][] = [];
    for await (const [key, bytes] of journal.scan('audit/', sortable(after ?? Math.max(0, this.#last - limit))))
      if (rows.push([key, decodeStored<Row>(bytes)]) >= limit) break;
    const describe = async ([key, [time, who, action, subject, thread]]: [string, Row]): Promise<AuditEntry> => {
      const stored = await journal.get(`audit-outcome/${key}`);
      const outcome = stored ? decodeStored<string>(stored) : thread === null ? 'done' : 'sent; no answer';
      return { number: fromSortable(key), time: new Date(time).toISOString(), who, action, subject, outcome };
    };
    return Promise.all(rows.map(describe));
  }

  #add(who: string, action: string, subject: string, thread: string | undefined): number {
    const { journal, time } = this.services;
    const number = ++this.#last;
    const row: Row = [time.now(), who, action, clipped(subject), thread ?? null];
    journal.put(`audit/${sortable(number)}`, encodeCbor(row));
    journal.put('audit-count', () => encodeCbor(this.#last));
    if (thread !== undefined) this.#byThread.set(thread, number);
    keepLatest(this.#byThread, OPEN_ENTRIES);
    return number;
  }
}
