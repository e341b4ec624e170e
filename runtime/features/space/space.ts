import type { Agent } from '../../host/agent.ts';
import type { HostCore } from '../../host/core.ts';
import { noticeTo } from '../../host/notices.ts';
import { RECORD } from '../../store/codec.ts';
import { MemoryTable } from '../../store/memory-table.ts';
import { defineTable } from '../../store/table.ts';
import { ItemStore } from './item-store.ts';
import { type Change, mayRead } from './items.ts';
import type { SpaceChange } from './sdk.ts';

type Watches = { readonly prefixes: readonly string[] };

/** By agent name. */
const WATCHES = defineTable<Watches>('space-watch', { codec: RECORD });

const HOOK = 'spaceChanged';

/** A node's information space, and the agents that want to hear of changes to it. */
export class InformationSpace {
  readonly items: ItemStore;
  readonly #watches: MemoryTable<Watches>;
  /** For each agent that has fallen behind, the prefixes for which it has been told so. */
  readonly #overrun = new Map<Agent, Set<string>>();

  constructor(private readonly core: HostCore) {
    const { services, storage, events } = core;
    this.items = new ItemStore(services, storage);
    this.#watches = new MemoryTable(services.journal, WATCHES);
    events.settled.on((agent) => {
      if (agent.phase !== 'concluded') return;
      // A removed agent's items stay.
      this.#watches.delete(agent.name);
      this.#overrun.delete(agent);
    });
    events.noticeHandled.on((agent, { hook, input }) => {
      // It has caught up, so the next change needs a notice of its own.
      if (hook === HOOK && input.change === 'many') this.#overrun.get(agent)?.delete(input.key as string);
    });
  }

  async restore(): Promise<void> {
    await this.items.restore();
    await this.#watches.restore();
  }

  /** Stores a change, and notifies its watchers in the same commit. */
  apply(change: Change, by: string): void {
    const { key, item } = change;
    const affected = item ?? this.items.get(key);
    this.items.apply(change);
    for (const name of this.#watches.keys()) {
      const agent = this.core.agents.get(name);
      const prefix = this.prefixesOf(name).find((start) => key.startsWith(start));
      if (!agent || !affected || prefix === undefined || agent.address === by) continue;
      if (mayRead(agent.address, this.items.node, affected))
        this.#notify(agent, prefix, { key, change: item ? 'put' : 'taken' });
    }
  }

  prefixesOf(name: string): readonly string[] {
    return this.#watches.get(name)?.prefixes ?? [];
  }

  watch({ name }: Agent, prefix: string, isWanted: boolean): void {
    const others = this.prefixesOf(name).filter((other) => other !== prefix);
    if (isWanted === others.length < this.prefixesOf(name).length) return;
    const prefixes = isWanted ? [...others, prefix] : others;
    if (prefixes.length > 0) this.#watches.set(name, { prefixes });
    else this.#watches.delete(name);
  }

  /** Notices fill at most half a mailbox. Past that, one `many` notice replaces the rest. */
  #notify(agent: Agent, prefix: string, change: SpaceChange): void {
    const overrun = this.#overrun.get(agent) ?? new Set<string>();
    if (overrun.has(prefix)) return;
    const isBehind = (agent.mailbox?.fromOthers.count ?? 0) >= this.core.services.profile.mailbox.count / 2;
    if (isBehind) this.#overrun.set(agent, overrun.add(prefix));
    const input = isBehind ? { key: prefix, change: 'many' } : { ...change };
    this.core.mail.accept(agent, noticeTo(agent.address, { hook: HOOK, input }, 'normal'));
    this.core.events.due.emit(agent);
  }
}
