import { addressOf, GATEWAY_MANAGER, MANAGER } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Priority } from '../../../runtime/acl/message.ts';
import type { ValueObject } from '../../../runtime/encoding/value.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Target } from './target.ts';

/** An order that a node has yet to answer. */
export type PendingCommand = {
  /** The order's `replyWith`. */
  readonly thread: string;
  /** Empty for a trust list. */
  readonly agent: string;
  /** The node that it went to, if the agent was away from home. */
  readonly via?: string;
} & (
  | { readonly action: 'install' | 'remove' | 'park'; readonly rollout: number; readonly isDelta: boolean }
  | { readonly action: 'trust'; readonly list: number }
);

/** A node may have visitors from several homes, with orders from the same rollout. */
const wireThreadOf = (home: string, { thread, via }: PendingCommand): string => (via ? `${thread} ${home}` : thread);

type Row = { trust: number; open: PendingCommand[] };

const PENDING = defineTable<Row>('errands', { codec: RECORD });

/** The gateway's orders to its nodes. They are stored, so that a restart sends none twice. */
export class PendingCommands {
  readonly #rows: MemoryTable<Row>;

  constructor(private readonly services: Services) {
    this.#rows = new MemoryTable(services.journal, PENDING);
  }

  async restore(): Promise<void> {
    await this.#rows.restore();
  }

  /** The number of the latest trust list that a node has confirmed. */
  trustOf(node: string): number {
    return this.#rows.get(node)?.trust ?? 0;
  }

  confirmTrust(node: string, number: number): void {
    this.#change(node, (row) => Object.assign(row, { trust: Math.max(row.trust, number) }));
  }

  openAt(node: string): readonly PendingCommand[] {
    return this.#rows.get(node)?.open ?? [];
  }

  send(node: string, command: PendingCommand, args: ValueObject, priority: Priority): void {
    this.#change(node, ({ open }) => open.push(command));
    this.services.post.send(
      pack({
        performative: 'request',
        sender: GATEWAY_MANAGER,
        receivers: [addressOf(MANAGER, command.via ?? node)],
        content: { action: command.action, args },
        replyWith: wireThreadOf(node, command),
        priority,
      }),
    );
  }

  /** @returns the command, if it was open */
  close(node: string, thread: string | undefined): PendingCommand | undefined {
    const index = this.openAt(node).findIndex((command) => command.thread === thread);
    return index < 0 ? undefined : this.#change(node, ({ open }) => open.splice(index, 1)[0]);
  }

  /** Takes back a rollout's order, if the node has not confirmed that it has it. */
  withdraw(target: Target, rollout: number): boolean {
    const command = this.openAt(target.name).find((open) => open.action !== 'trust' && open.rollout === rollout);
    const withdrawn =
      command &&
      target.withdraw(
        ({ sender, replyWith }) => sender === GATEWAY_MANAGER && replyWith === wireThreadOf(target.name, command),
      );
    return withdrawn !== undefined && withdrawn.length > 0 && this.close(target.name, command?.thread) !== undefined;
  }

  forget(node: string): void {
    this.#rows.delete(node);
  }

  #change<T>(node: string, change: (row: Row) => T): T {
    const row = this.#rows.get(node) ?? { trust: 0, open: [] };
    this.#rows.set(node, row);
    return change(row);
  }
}
