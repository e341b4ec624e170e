import { type Parcel, unpack } from '../../acl/cbor-form.ts';
import { quotaFor } from '../../acl/quota.ts';
import type { Failure } from '../../acl/replies.ts';
import type { Profile } from '../../base/profiles.ts';
import { DurableQueue, type Ticket } from '../../store/durable-queue.ts';
import type { Journal } from '../../store/journal.ts';
import { type StoredTable, subkey } from '../../store/table.ts';

/** All of an agent's `older` mail comes out ahead of its `newer` mail, whichever came in first. */
export type Pile = 'older' | 'newer';

interface Held {
  readonly ticket: Ticket;
  readonly parcel: Parcel;
}

interface Piles extends Record<Pile, Held[]> {
  bytes: number;
}

/** Mail for agents that are on the move, kept on disk until it is known where it goes. */
export class HeldMail {
  private readonly queue: DurableQueue<Uint8Array>;
  readonly #byAgent = new Map<string, Piles>();

  constructor(journal: Journal, table: StoredTable<Uint8Array>) {
    this.queue = new DurableQueue(journal, table);
  }

  async restore(): Promise<void> {
    for await (const { ticket, owner, item } of this.queue.replay()) {
      const [agent = '', pile] = owner.split('/');
      this.#index(agent, pile as Pile, { ticket, parcel: unpack(item) });
    }
  }

  /** Refuses more mail for an agent once it has enough to fill that many mailboxes. */
  refusal(agent: string, { message }: Parcel, { mailbox }: Profile, mailboxes = 1): Failure | undefined {
    const piles = this.#byAgent.get(agent);
    const allowance = quotaFor(message, mailboxes);
    if (!piles) return undefined;
    if (piles.older.length + piles.newer.length < mailbox.count * allowance && piles.bytes < mailbox.bytes * allowance)
      return undefined;
    return { code: 'quota', message: `${agent} is on the move, and too much mail is waiting for it. Try again later.` };
  }

  add(agent: string, pile: Pile, parcel: Parcel): void {
    this.#index(agent, pile, { ticket: this.queue.push(parcel.bytes, subkey(agent, pile)), parcel });
  }

  take(agent: string): Parcel[] {
    const { older, newer } = this.takeApart(agent);
    return [...older, ...newer];
  }

  takeApart(agent: string): Record<Pile, Parcel[]> {
    const { older = [], newer = [] } = this.#byAgent.get(agent) ?? {};
    const release = ({ ticket, parcel }: Held): Parcel => {
      this.queue.remove(ticket);
      return parcel;
    };
    this.#byAgent.delete(agent);
    return { older: older.map(release), newer: newer.map(release) };
  }

  hasNewerFrom(sender: string): boolean {
    return [...this.#byAgent.values()].some(({ newer }) =>
      newer.some(({ parcel }) => parcel.message.sender === sender),
    );
  }

  #index(agent: string, pile: Pile, held: Held): void {
    const piles = this.#byAgent.get(agent) ?? { older: [], newer: [], bytes: 0 };
    this.#byAgent.set(agent, piles);
    piles[pile].push(held);
    piles.bytes += held.parcel.bytes.length;
  }
}
