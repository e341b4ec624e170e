import type { Clock } from '../../runtime/clock.ts';
import { MidgeError, messageOf } from '../../runtime/errors.ts';
import { Queue } from '../../runtime/queue.ts';
import { sortable } from '../../runtime/store/store.ts';
import { MiB } from '../../runtime/units.ts';
import { encodeNotes, type RelayStore, TO_LEAD, type ToLead } from './relay.ts';
import { Rounds } from './rounds.ts';

/** A device that notes are written for only while this branch owns it. */
export interface Holding {
  readonly device: string;
  /** It has been lost. Nothing more is written for it, even if the device comes back, or there would be a gap. */
  isFenced: boolean;
  onFenced(): void;
}

interface Entry {
  readonly note: ToLead;
  readonly holding: Holding | undefined;
}

/** While this much is waiting for the lead, devices keep their messages. It is some 30,000 reports. */
const MOST_UNREAD = 8 * MiB;
const RETRY_MILLISECONDS = 500;

/** A branch's journal: it commits notes for the lead in batches, and holds acknowledgements back until then. */
export class Spool {
  trouble: MidgeError | undefined;
  #entries: Entry[] = [];
  #effects: (() => void)[] = [];
  readonly #rounds = new Rounds(() => this.#commitBatch());
  readonly #prefix: string;
  readonly #unread = new Queue<{ readonly key: string; readonly size: number }>();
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
    return this.#unreadBytes < MOST_UNREAD;
  }

  post(note: ToLead, holding?: Holding): void {
    this.#entries.push({ note, holding });
    this.#rounds.ask();
  }

  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
    this.#rounds.ask();
  }

  /** Finds out how far the lead has read. */
  async review(): Promise<void> {
    const last = this.#unread.at(this.#unread.length - 1);
    if (!last) return;
    const [oldest] = await this.store.range(this.#prefix, 1);
    const isRead = (key: string): boolean => key <= last.key && (!oldest || key < oldest[0]);
    for (let row = this.#unread.at(0); row && isRead(row.key); row = this.#unread.at(0)) {
      this.#unreadBytes -= row.size;
      this.#unread.shift();
    }
  }

  close(): void {
    this.#isClosed = true;
  }

  async #commitBatch(): Promise<boolean> {
    await new Promise<void>((resolve) => this.clock.soon(resolve));
    const [entries, effects] = [this.#entries.splice(0), this.#effects.splice(0)];
    const key = this.#prefix + sortable(this.#rows++);
    while (!this.#isClosed && !(await this.#tryToWrite(key, entries))) {
      if (this.trouble) await new Promise<void>((resolve) => this.clock.after(RETRY_MILLISECONDS, resolve));
    }
    if (!this.#isClosed) for (const effect of effects) effect();
    return true;
  }

  async #tryToWrite(key: string, all: readonly Entry[]): Promise<boolean> {
    const entries = all.filter(({ holding }) => !holding?.isFenced);
    const holdings = new Set(entries.flatMap(({ holding }) => holding ?? []));
    if (entries.length === 0) return true;
    const bytes = encodeNotes(entries.map(({ note }) => note));
    try {
      const devices = new Set([...holdings].map(({ device }) => device));
      const lost = new Set(await this.store.post([key, bytes], this.branch, [...devices]));
      this.trouble = undefined;
      for (const holding of holdings) if (lost.has(holding.device)) fence(holding);
      if (lost.size > 0) return false;
    } catch (error) {
      this.trouble = new MidgeError('storage', `cannot write to the database: ${messageOf(error)}.`);
      return false;
    }
    this.#unread.push({ key, size: bytes.length });
    this.#unreadBytes += bytes.length;
    return true;
  }
}

function fence(holding: Holding): void {
  holding.isFenced = true;
  holding.onFenced();
}
