import { type Clock, giveWay, sleep } from '../../runtime/base/clock.ts';
import type { MidgeError } from '../../runtime/base/errors.ts';
import { Queue } from '../../runtime/base/queue.ts';
import { MiB } from '../../runtime/base/units.ts';
import { sortable } from '../../runtime/store/store.ts';
import { encodeBatch, type RelayStore, TO_LEAD, type ToLead, writeFailure } from '../features/cluster/relay.ts';
import { SingleFlight } from '../features/cluster/single-flight.ts';

/** A device that notes are written for only while this branch owns it. */
export interface Ownership {
  readonly device: string;
  /** It has been lost. Nothing more is written for it, even if the device comes back, or there would be a gap. */
  isFenced: boolean;
  /** For each lane, how many of its messages the lead has yet to read. */
  readonly unread: number[];
  onFenced(): void;
}

interface Entry {
  readonly event: ToLead;
  readonly ownership: Ownership | undefined;
}

/** A row that the lead may not have read yet. */
interface Written {
  readonly key: string;
  readonly size: number;
  readonly messages: readonly (readonly [Ownership, lane: number])[];
}

/** While this much is waiting for the lead, devices keep their messages. It is some 30,000 reports. */
const MAX_UNREAD = 8 * MiB;
const RETRY_MILLISECONDS = 500;

/** A branch's journal: it commits notes for the lead in batches, and holds acknowledgements back until then. */
export class BranchJournal {
  trouble: MidgeError | undefined;
  #entries: Entry[] = [];
  #effects: (() => void)[] = [];
  readonly #reads = new SingleFlight(() => this.#commitBatch());
  readonly #prefix: string;
  readonly #unread = new Queue<Written>();
  readonly #reviews = new SingleFlight(() => this.#review());
  #unreadBytes = 0;
  #rows = 0;
  #isClosed = false;

  constructor(
    private readonly store: RelayStore,
    private readonly branch: string,
    private readonly clock: Clock,
  ) {
    this.#prefix = `${TO_LEAD}${branch}/`;
  }

  get hasRoom(): boolean {
    return this.#unreadBytes < MAX_UNREAD;
  }

  post(event: ToLead, ownership?: Ownership): void {
    this.#entries.push({ event, ownership });
    if (event.kind === 'message' && ownership) count(ownership, event.receipt[0], 1);
    this.#reads.ask();
  }

  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
    this.#reads.ask();
  }

  /** Finds out how far the lead has read. */
  review(): void {
    this.#reviews.ask();
  }

  close(): void {
    this.#isClosed = true;
  }

  async #review(): Promise<boolean> {
    const last = this.#unread.at(this.#unread.length - 1);
    const rows = last && (await this.store.range(this.#prefix, 1).catch(() => undefined));
    if (!last || !rows) return true;
    const isRead = (key: string): boolean => key <= last.key && (!rows[0] || key < rows[0][0]);
    for (let row = this.#unread.at(0); row && isRead(row.key); row = this.#unread.at(0)) {
      this.#unreadBytes -= row.size;
      for (const [ownership, lane] of row.messages) count(ownership, lane, -1);
      this.#unread.shift();
    }
    return true;
  }

  async #commitBatch(): Promise<boolean> {
    await giveWay(this.clock);
    const [entries, effects] = [this.#entries.splice(0), this.#effects.splice(0)];
    const key = this.#prefix + sortable(this.#rows++);
    while (!this.#isClosed && !(await this.#tryToWrite(key, entries))) {
      if (this.trouble) await sleep(this.clock, RETRY_MILLISECONDS);
    }
    if (!this.#isClosed) for (const effect of effects) effect();
    return true;
  }

  async #tryToWrite(key: string, all: readonly Entry[]): Promise<boolean> {
    const entries = all.filter(({ ownership }) => !ownership?.isFenced);
    const ownerships = new Set(entries.flatMap(({ ownership }) => ownership ?? []));
    if (entries.length === 0) return true;
    const bytes = encodeBatch(entries.map(({ event }) => event));
    try {
      const devices = new Set([...ownerships].map(({ device }) => device));
      const lost = new Set(await this.store.post([key, bytes], this.branch, [...devices]));
      this.trouble = undefined;
      for (const ownership of ownerships) if (lost.has(ownership.device)) fence(ownership);
      if (lost.size > 0) return false;
    } catch (error) {
      this.trouble = writeFailure(error);
      return false;
    }
    const messages = entries.flatMap(({ event, ownership }) =>
      event.kind === 'message' && ownership ? [[ownership, event.receipt[0]] as const] : [],
    );
    this.#unread.push({ key, size: bytes.length, messages });
    this.#unreadBytes += bytes.length;
    return true;
  }
}

function count({ unread }: Ownership, lane: number, change: number): void {
  unread[lane] = (unread[lane] ?? 0) + change;
}

function fence(ownership: Ownership): void {
  ownership.isFenced = true;
  ownership.onFenced();
}
