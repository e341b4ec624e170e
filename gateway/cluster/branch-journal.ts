import type { Clock } from '../../runtime/base/clock.ts';
import { Queue } from '../../runtime/base/queue.ts';
import { MiB } from '../../runtime/base/units.ts';
import { GroupCommit } from '../../runtime/store/group-commit.ts';
import type { Write } from '../../runtime/store/store.ts';
import type { StoredTable } from '../../runtime/store/table.ts';
import { encodeBatch, type RelayStore, TO_LEAD, type ToLead, writeFailure } from '../features/cluster/relay.ts';
import { SingleFlight } from '../features/cluster/single-flight.ts';

/** A branch's claim on a device, for one connection. The device's events are written only while the claim holds. */
export interface Ownership {
  readonly device: string;
  /** Another branch has taken the device. This stays set even if it comes back, or its messages would have a gap. */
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
const MAX_UNREAD_BYTES = 8 * MiB;
const RETRY_MILLISECONDS = 500;
const PLACEHOLDER = new Uint8Array();

/** A branch's journal. Each commit is one row of events for the lead, and acknowledgements wait for it. */
export class BranchJournal extends GroupCommit {
  readonly #table: StoredTable<Uint8Array>;
  readonly #unread = new Queue<Written>();
  readonly #reviews = new SingleFlight(() => this.#forgetRead());
  #open: Entry[] = [];
  #sealed: readonly Entry[] = [];
  #unreadBytes = 0;
  #rows = 0;

  constructor(
    private readonly store: RelayStore,
    private readonly branch: string,
    clock: Clock,
  ) {
    super((writes) => this.#write((writes[0] as Write)[0]), clock, RETRY_MILLISECONDS);
    this.#table = TO_LEAD.under(branch);
  }

  get hasRoom(): boolean {
    return this.#unreadBytes < MAX_UNREAD_BYTES;
  }

  post(event: ToLead, ownership?: Ownership): void {
    if (this.#open.length === 0) this.#table.putLazy(this, this.#rows++, this.#seal);
    this.#open.push({ event, ownership });
    if (event.kind === 'message' && ownership) count(ownership, event.receipt[0], 1);
  }

  /** Finds out how far the lead has read. */
  review(): void {
    this.#reviews.ask();
  }

  /** Ends the batch as its commit begins. `#write` encodes it, since each attempt may have to leave devices out. */
  readonly #seal = (): Uint8Array => {
    [this.#sealed, this.#open] = [this.#open, []];
    return PLACEHOLDER;
  };

  async #write(key: string): Promise<void> {
    const entries = this.#sealed.filter(({ ownership }) => !ownership?.isFenced);
    if (entries.length === 0) return;
    const ownerships = new Set(entries.flatMap(({ ownership }) => ownership ?? []));
    const devices = new Set([...ownerships].map(({ device }) => device));
    const bytes = encodeBatch(entries.map(({ event }) => event));
    const lost = new Set(await this.store.post([key, bytes], this.branch, [...devices]).catch(writeFailure));
    for (const ownership of ownerships) {
      if (!lost.has(ownership.device)) continue;
      ownership.isFenced = true;
      ownership.onFenced();
    }
    if (lost.size > 0) return this.#write(key);
    const messages = entries.flatMap(({ event, ownership }) =>
      event.kind === 'message' && ownership ? [[ownership, event.receipt[0]] as const] : [],
    );
    this.#unread.push({ key, size: bytes.length, messages });
    this.#unreadBytes += bytes.length;
    this.#sealed = [];
  }

  /** The lead deletes rows as it reads them, so all before the first that is left have been read. */
  async #forgetRead(): Promise<boolean> {
    const last = this.#unread.at(this.#unread.length - 1);
    const rows = last && (await this.store.range(this.#table.prefix, 1).catch(() => undefined));
    if (!last || !rows) return true;
    const isRead = (key: string): boolean => key <= last.key && (!rows[0] || key < rows[0][0]);
    for (let row = this.#unread.at(0); row && isRead(row.key); row = this.#unread.at(0)) {
      this.#unreadBytes -= row.size;
      for (const [ownership, lane] of row.messages) count(ownership, lane, -1);
      this.#unread.shift();
    }
    return true;
  }
}

function count({ unread }: Ownership, lane: number, change: number): void {
  unread[lane] = (unread[lane] ?? 0) + change;
}
