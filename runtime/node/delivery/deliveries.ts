import { GATEWAY, nodeOf } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { Emitter } from '../../base/emitter.ts';
import { isObject } from '../../encoding/value.ts';
import type { Journal } from '../../store/journal.ts';
import { defineTable } from '../../store/table.ts';

/** `delivered` means that it is in its receiver's mailbox, on disk. */
export type DeliveryStatus = 'queued' | 'at-gateway' | 'delivered' | 'expired' | 'refused';

export interface Delivery {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  /** Its action, or else its performative. */
  readonly subject: string;
  readonly sentAt: string;
  readonly status: DeliveryStatus;
  /** Why it expired or was refused. */
  readonly reason: string | null;
}

type Row = [
  id: string,
  from: string,
  to: string,
  subject: string,
  sentAt: number,
  status: DeliveryStatus,
  reason: string | null,
];
interface Page {
  readonly number: number;
  readonly rows: Row[];
}

type IndexEntry = readonly [Page, Row];

/** Rows are stored a page at a time, so that a burst of messages costs few writes. */
const PAGES = defineTable<Row[]>('deliveries');
const PAGE_ROWS = 32;
const KEPT_PAGES = 128;
const PROGRESS: readonly DeliveryStatus[] = ['queued', 'at-gateway', 'delivered', 'expired', 'refused'];
const WORST_FIRST: readonly DeliveryStatus[] = ['refused', 'expired', 'queued', 'at-gateway', 'delivered'];

/** Follows one message for a caller who waits, however many others push it off the list meanwhile. */
export interface Tracker {
  /** The worst status among its receivers, if any is known. */
  worst(): DeliveryStatus | undefined;
  stop(): void;
}

interface Tracked {
  readonly from: string;
  readonly byReceiver: Map<string, DeliveryStatus | undefined>;
}

const isProgress = (from: DeliveryStatus | undefined, to: DeliveryStatus): boolean =>
  from === undefined || PROGRESS.indexOf(to) > PROGRESS.indexOf(from);

/** Its action, or else its performative. */
export const subjectOf = ({ performative, content }: Message): string =>
  isObject(content) && typeof content.action === 'string' && content.action.length <= 64
    ? content.action
    : performative;

/** What became of the latest messages that left this node. A message's id is its `replyWith`. */
export class Deliveries {
  /** A message's status has changed. Listeners run within the commit that changes it. */
  readonly advanced = new Emitter<[id: string, from: string]>();
  readonly #pages: Page[] = [];
  /** Oldest first. Keyed by id alone, since building a longer key for each look-up would slow a busy gateway. */
  readonly #byId = new Map<string, IndexEntry[]>();
  readonly #tracked = new Map<string, Tracked>();

  constructor(
    private readonly journal: Journal,
    private readonly node: string,
  ) {}

  async restore(): Promise<void> {
    for await (const [number, rows] of PAGES.scanNumbered(this.journal)) {
      const page = { number, rows };
      this.#pages.push(page);
      for (const row of page.rows) this.#index(page, row);
    }
  }

  sent(message: Message, now: number): void {
    const { replyWith, sender, receivers } = message;
    if (replyWith === undefined) return;
    const subject = subjectOf(message);
    const status = this.node === GATEWAY ? 'at-gateway' : 'queued';
    for (const receiver of receivers) {
      // A local receiver counts only if it is named alone, which means that it is away from home.
      if (nodeOf(receiver) === this.node && receivers.length > 1) continue;
      const page = this.#openPage();
      const row: Row = [replyWith, sender, receiver, subject, now, status, null];
      page.rows.push(row);
      this.#index(page, row);
      this.#save(page);
      this.#trackerOf(replyWith, sender)?.set(receiver, status);
    }
  }

  /**
   * The next node on the way has the message on its disk.
   * @param placeOf where an agent is
   */
  handedOver({ replyWith, sender, receivers }: Message, to: string, placeOf = nodeOf): void {
    if (replyWith === undefined) return;
    for (const receiver of receivers) {
      if (placeOf(receiver) === to) this.advance(replyWith, sender, receiver, 'delivered');
      else if (to === GATEWAY) this.advance(replyWith, sender, receiver, 'at-gateway');
    }
  }

  /** Looks at a message that has come for this node, in case it says that one of ours was not handled. */
  received({ inReplyTo, sender, receivers, params, content }: Message): void {
    const status = params?.delivery;
    if (inReplyTo === undefined || (status !== 'expired' && status !== 'refused')) return;
    const reason =
      isObject(content) && typeof content.message === 'string' ? content.message.slice(0, 300).toWellFormed() : null;
    this.advance(inReplyTo, receivers[0] as string, sender, status, reason);
  }

  /** Updates can come out of order, so a status never goes back. */
  advance(id: string, from: string, to: string, status: DeliveryStatus, reason: string | null = null): void {
    const tracked = this.#trackerOf(id, from);
    if (tracked?.has(to) && isProgress(tracked.get(to), status)) tracked.set(to, status);
    const [page, row] = this.#find(id, from, to) ?? [];
    if (!page || !row || !isProgress(row[5], status)) return;
    row[5] = status;
    row[6] = reason;
    this.#save(page);
    this.advanced.emit(id, from);
  }

  /** Call it before the message is sent, or to resume following one that has been sent. */
  track(id: string, from: string, receivers: readonly string[]): Tracker {
    // A receiver on this node has it at once, unless a failure says otherwise.
    const statusOf = (to: string): DeliveryStatus | undefined =>
      this.statusOf(id, from, to) ?? (nodeOf(to) === this.node ? 'delivered' : undefined);
    const byReceiver = new Map(receivers.map((to) => [to, statusOf(to)]));
    const tracked = { from, byReceiver };
    this.#tracked.set(id, tracked);
    return {
      worst: () => WORST_FIRST.find((status) => [...byReceiver.values()].includes(status)),
      stop: () => this.#tracked.get(id) === tracked && this.#tracked.delete(id),
    };
  }

  statusOf(id: string, from: string, to: string): DeliveryStatus | undefined {
    return this.#find(id, from, to)?.[1][5];
  }

  sentAt(id: string, from: string, to: string): number | undefined {
    return this.#find(id, from, to)?.[1][4];
  }

  /** The worst status among a message's receivers. */
  worstOf(id: string, from: string): Pick<Delivery, 'status' | 'reason'> | undefined {
    const rows = (this.#byId.get(id) ?? []).map(([, row]) => row).filter((row) => row[1] === from);
    const [row] = rows.sort((a, b) => WORST_FIRST.indexOf(a[5]) - WORST_FIRST.indexOf(b[5]));
    return row && { status: row[5], reason: row[6] };
  }

  /** Oldest first. */
  list(): Delivery[] {
    const rows = this.#pages.flatMap((page) => page.rows);
    return rows.map(([id, from, to, subject, time, status, reason]) => {
      const sentAt = new Date(time).toISOString();
      return { id, from, to, subject, sentAt, status, reason };
    });
  }

  #trackerOf(id: string, from: string): Tracked['byReceiver'] | undefined {
    const tracked = this.#tracked.get(id);
    return tracked?.from === from ? tracked.byReceiver : undefined;
  }

  #index(page: Page, row: Row): void {
    const entries = this.#byId.get(row[0]);
    if (entries) entries.push([page, row]);
    else this.#byId.set(row[0], [[page, row]]);
  }

  #find(id: string, from: string, to: string): IndexEntry | undefined {
    return this.#byId.get(id)?.findLast(([, row]) => row[1] === from && row[2] === to);
  }

  #openPage(): Page {
    const last = this.#pages.at(-1);
    if (last && last.rows.length < PAGE_ROWS) return last;
    const page = { number: (last?.number ?? 0) + 1, rows: [] };
    if (this.#pages.push(page) > KEPT_PAGES) this.#forget(this.#pages.shift() as Page);
    return page;
  }

  #forget(page: Page): void {
    PAGES.delete(this.journal, page.number);
    for (const [id] of page.rows) {
      const entries = this.#byId.get(id) as IndexEntry[];
      if (entries.length > 1) entries.shift();
      else this.#byId.delete(id);
    }
  }

  #save({ number, rows }: Page): void {
    PAGES.putLazy(this.journal, number, rows);
  }
}
