import { addressOf, GATEWAY_MANAGER, MANAGER } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Priority } from '../../../runtime/acl/message.ts';
import type { ValueObject } from '../../../runtime/encoding/value.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Step } from './next-step.ts';
import type { Target } from './target.ts';

/** An order that a node has yet to answer. */
export type PendingCommand = {
  /** Unique among the orders for one home node. */
  readonly thread: string;
  /** `WHOLE_NODE` for a trust list. */
  readonly agent: string;
  /** The node that it went to, if the agent was away from home. */
  readonly via?: string;
} & (
  | { readonly action: 'install' | 'remove' | 'park'; readonly rollout: number; readonly isDelta: boolean }
  | { readonly action: 'trust'; readonly list: number }
);

/** Used in place of an agent's name for what concerns the whole node. */
export const WHOLE_NODE = '';

/** An install's thread must be its tag, since that is where a device takes the tag from. */
export const threadOf = (step: Step): string =>
  step.action === 'install' ? step.tag : `${step.action}${step.rollout.id}`;

/** The order's `replyWith`, which is only ever compared. One rollout may reach visitors from several homes on one node. */
const idOf = (home: string, { thread, via }: PendingCommand): string => (via ? `${thread} ${home}` : thread);

export const orderFor = (node: string, action: string, args: ValueObject) => ({
  performative: 'request' as const,
  receivers: [addressOf(MANAGER, node)],
  content: { action, args },
});

type Row = { readonly trust: number; readonly open: readonly PendingCommand[] };

const PENDING = defineTable<Row>('errands', { codec: RECORD });

/** The gateway's orders to its nodes. They are stored, so that a restart sends none twice. */
export class PendingCommands {
  /** By the agent's home node. */
  readonly #rows: MemoryTable<Row>;
  /** The home of each order that went to another node, by the order's id. */
  readonly #homes = new Map<string, string>();

  constructor(private readonly services: Services) {
    this.#rows = new MemoryTable(services.journal, PENDING);
  }

  async restore(): Promise<void> {
    for (const [home, { open }] of await this.#rows.restore())
      for (const command of open) if (command.via) this.#homes.set(idOf(home, command), home);
  }

  /** The number of the latest trust list that a node has confirmed. */
  trustOf(node: string): number {
    return this.#rows.get(node)?.trust ?? 0;
  }

  confirmTrust(node: string, number: number): void {
    this.#update(node, { trust: Math.max(this.trustOf(node), number) });
  }

  openAt(node: string): readonly PendingCommand[] {
    return this.#rows.get(node)?.open ?? [];
  }

  sendTrust(node: string, list: number, lists: Uint8Array[]): void {
    this.#send(node, { thread: `trust${list}`, action: 'trust', list, agent: WHOLE_NODE }, { lists }, 'urgent');
  }

  /** Sends the order to the node that the agent is on. */
  sendStep({ name: home, host }: Target, step: Step, args: ValueObject): void {
    const { id, agent } = step.rollout.record;
    const command = { thread: threadOf(step), action: step.action, agent, rollout: id, isDelta: 'delta' in args };
    if (!host || host.name === home) this.#send(home, command, args, 'bulk');
    else this.#send(home, { ...command, via: host.name }, { ...args, name: addressOf(agent, home) }, 'bulk');
  }

  /** The order that an answer from a node is to, if that node was sent it. */
  find(from: string, id: string): [home: string, command: PendingCommand | undefined] {
    const home = this.#homes.get(id) ?? from;
    return [home, this.openAt(home).find((open) => idOf(home, open) === id && (open.via ?? home) === from)];
  }

  close(home: string, command: PendingCommand): void {
    this.#homes.delete(idOf(home, command));
    this.#update(home, { open: this.openAt(home).filter((open) => open !== command) });
  }

  /** Takes back a rollout's order, if the node has not confirmed that it has it. */
  withdraw(target: Target, rollout: number): boolean {
    const command = this.openAt(target.name).find((open) => open.action !== 'trust' && open.rollout === rollout);
    if (!command) return false;
    const id = idOf(target.name, command);
    const withdrawn = target.withdraw(({ sender, replyWith }) => sender === GATEWAY_MANAGER && replyWith === id);
    if (withdrawn.length > 0) this.close(target.name, command);
    return withdrawn.length > 0;
  }

  forget(node: string): void {
    for (const command of this.openAt(node)) this.#homes.delete(idOf(node, command));
    this.#rows.delete(node);
  }

  #send(home: string, command: PendingCommand, args: ValueObject, priority: Priority): void {
    const replyWith = idOf(home, command);
    if (command.via) this.#homes.set(replyWith, home);
    this.#update(home, { open: [...this.openAt(home), command] });
    const order = orderFor(command.via ?? home, command.action, args);
    this.services.post.send(pack({ ...order, sender: GATEWAY_MANAGER, replyWith, priority }));
  }

  #update(node: string, changes: Partial<Row>): void {
    this.#rows.set(node, { trust: 0, open: [], ...this.#rows.get(node), ...changes });
  }
}
