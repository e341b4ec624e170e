import { addressOf, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import { acceptedAs } from '../fipa-platform/any-case.ts';
import type { Catalog } from '../fipa-platform/catalog.ts';
import { isSame } from '../fipa-platform/descriptions.ts';

const SPELLINGS = defineTable<{ readonly address: string }>('bridge-spelling', { codec: RECORD });
const MAX_SPELLINGS = 16_384;

const keyOf = (own: string, foreign: string): string => `${own} ${foreign.toLowerCase()}`;

/**
 * JADE ignores case, and answers under its own spelling of a name. A node compares names exactly, so each agent is
 * shown a FIPA sender as it wrote to it, or as its `accept` has it.
 */
export class Spellings {
  static async open(journal: Journal, catalog: Catalog): Promise<Spellings> {
    return new Spellings(await new MemoryTable(journal, SPELLINGS).restore(), catalog);
  }

  private constructor(
    private readonly written: MemoryTable<{ readonly address: string }>,
    private readonly catalog: Catalog,
  ) {}

  /** Records how one of the fleet's agents spells its receivers. */
  record(sender: string, receivers: readonly string[]): void {
    for (const address of receivers) {
      const key = keyOf(sender, address);
      if (this.written.get(key)?.address !== address) this.written.set(key, { address });
    }
    if (this.written.size <= MAX_SPELLINGS) return;
    // Drop the oldest. Any that is still in use is recorded again with its next message.
    for (const key of this.written.keys().slice(0, MAX_SPELLINGS / 8)) this.written.delete(key);
  }

  /** Corrects the case of a message's sender. One receiver is enough, since JADE posts a separate copy to each. */
  respell(message: Message, peer: string): Message {
    const { receivers } = message;
    const sender = addressOf(nameOf(message.sender), peer);
    const receiver = receivers[0] as string;
    if (receivers.length > 1 || !isSame(nodeOf(message.sender), peer)) return message;
    const written = this.written.get(keyOf(receiver, sender))?.address;
    const rules = this.catalog.acceptOf(receiver);
    const spelling =
      written && message.inReplyTo !== undefined ? written : (acceptedAs(sender, rules) ?? written ?? sender);
    return spelling === message.sender ? message : { ...message, sender: spelling };
  }
}
