import { addressOf, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { Table } from '../../../runtime/store/table.ts';
import { acceptedAs } from '../directory/any-case.ts';
import { isSame } from '../directory/descriptions.ts';
import type { Roster } from '../directory/roster.ts';

const MOST_KEPT = 16_384;

const keyOf = (own: string, foreign: string): string => `${own} ${foreign.toLowerCase()}`;

/**
 * JADE ignores case, and answers under its own spelling of a name. A node compares names exactly, so each agent is
 * shown a FIPA sender as it wrote to it, or as its `accept` has it.
 */
export class Spellings {
  readonly #written: Table<{ readonly address: string }>;

  constructor(
    journal: Journal,
    private readonly roster: Pick<Roster, 'acceptOf'>,
  ) {
    this.#written = new Table(journal, 'bridge-spelling/');
  }

  restore(): Promise<void> {
    return this.#written.restore();
  }

  /** One of the fleet's agents is writing to these. */
  note(sender: string, receivers: readonly string[]): void {
    for (const address of receivers) {
      const key = keyOf(sender, address);
      if (this.#written.get(key)?.address !== address) this.#written.set(key, { address });
    }
    if (this.#written.size <= MOST_KEPT) return;
    // Those that are still in use come back with their next message.
    for (const key of this.#written.keys().slice(0, MOST_KEPT / 8)) this.#written.delete(key);
  }

  /** JADE posts a message once for each of its receivers. */
  respell(message: Message, peer: string): Message {
    const { receivers } = message;
    const sender = addressOf(nameOf(message.sender), peer);
    const receiver = receivers[0] as string;
    if (receivers.length > 1 || !isSame(nodeOf(message.sender), peer)) return message;
    const written = this.#written.get(keyOf(receiver, sender))?.address;
    const rules = this.roster.acceptOf(receiver);
    const spelling =
      written && message.inReplyTo !== undefined ? written : (acceptedAs(sender, rules) ?? written ?? sender);
    return spelling === message.sender ? message : { ...message, sender: spelling };
  }
}
