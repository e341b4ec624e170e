import { type Parcel, unpack } from '../../acl/cbor-form.ts';
import { type Failure, isComplaint } from '../../acl/replies.ts';
import type { Profile } from '../../base/profiles.ts';
import type { Journal } from '../../store/journal.ts';
import { fromSortable, sortable } from '../../store/store.ts';

/** All of an agent's `older` mail comes out ahead of its `newer` mail, whichever came in first. */
export type Pile = 'older' | 'newer';

interface Held {
  readonly key: string;
  readonly parcel: Parcel;
}

interface Bag extends Record<Pile, Held[]> {
  bytes: number;
}

/** Mail for agents that are on the move, kept on disk until it is known where it goes. */
export class HeldMail {
  readonly #bags = new Map<string, Bag>();
  #lastNumber = 0;

  constructor(
    private readonly journal: Journal,
    private readonly prefix: string,
  ) {}

  async restore(): Promise<void> {
    for await (const [rest, bytes] of this.journal.scan(this.prefix)) {
      const [agent = '', pile, number = ''] = rest.split('/');
      this.#lastNumber = Math.max(this.#lastNumber, fromSortable(number));
      this.#index(agent, pile as Pile, { key: this.prefix + rest, parcel: unpack(bytes) });
    }
  }

  /** Why no more may wait, if that many mailboxes of a profile would be full. */
  refusal(agent: string, { message }: Parcel, { mailbox }: Profile, mailboxes = 1): Failure | undefined {
    const bag = this.#bags.get(agent);
    const allowance = mailboxes * (isComplaint(message) ? 2 : 1);
    if (!bag) return undefined;
    if (bag.older.length + bag.newer.length < mailbox.count * allowance && bag.bytes < mailbox.bytes * allowance)
      return undefined;
    return { code: 'quota', message: `${agent} is on the move, and too much mail is waiting for it. Try again later.` };
  }

  add(agent: string, pile: Pile, parcel: Parcel): void {
    const key = `${this.prefix}${agent}/${pile}/${sortable(++this.#lastNumber)}`;
    this.journal.put(key, parcel.bytes);
    this.#index(agent, pile, { key, parcel });
  }

  take(agent: string): Parcel[] {
    const { older, newer } = this.takeApart(agent);
    return [...older, ...newer];
  }

  takeApart(agent: string): Record<Pile, Parcel[]> {
    const { older = [], newer = [] } = this.#bags.get(agent) ?? {};
    const release = ({ key, parcel }: Held): Parcel => {
      this.journal.retract(key);
      return parcel;
    };
    this.#bags.delete(agent);
    return { older: older.map(release), newer: newer.map(release) };
  }

  hasNewerFrom(sender: string): boolean {
    return [...this.#bags.values()].some(({ newer }) => newer.some(({ parcel }) => parcel.message.sender === sender));
  }

  #index(agent: string, pile: Pile, held: Held): void {
    const bag = this.#bags.get(agent) ?? { older: [], newer: [], bytes: 0 };
    this.#bags.set(agent, bag);
    bag[pile].push(held);
    bag.bytes += held.parcel.bytes.length;
  }
}
