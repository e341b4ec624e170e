import type { Agent } from '../../host/agent.ts';
import type { Mailboxes } from '../../host/mailboxes.ts';
import { noticeTo } from '../../host/notices.ts';
import type { Services } from '../../host/services.ts';
import type { SpaceChange } from '../../sdk/space.ts';
import { Table } from '../../store/table.ts';
import { ItemStore } from './item-store.ts';
import { type Change, mayRead } from './items.ts';

/** A node's information space, and the agents that want to hear of changes to it. */
export class InformationSpace {
  readonly items: ItemStore;
  /** By agent's name. */
  readonly #watches: Table<{ readonly prefixes: readonly string[] }>;
  /** For each agent that has fallen behind, the prefixes for which it has been told so. */
  readonly #overrun = new Map<Agent, Set<string>>();

  constructor(
    private readonly services: Services,
    private readonly agents: ReadonlyMap<string, Agent>,
    private readonly mail: Mailboxes,
    private readonly onDue: (agent: Agent) => void,
  ) {
    this.items = new ItemStore(services);
    this.#watches = new Table(services.journal, 'space-watch/');
  }

  async restore(): Promise<void> {
    await this.items.restore();
    await this.#watches.restore();
  }

  /** The change and its notices are in one commit. */
  apply(change: Change, by: string): void {
    const { key, item } = change;
    const concerned = item ?? this.items.get(key);
    this.items.apply(change);
    for (const name of this.#watches.keys()) {
      const agent = this.agents.get(name);
      const prefix = this.prefixesOf(name).find((start) => key.startsWith(start));
      if (!agent || !concerned || prefix === undefined || agent.address === by) continue;
      if (mayRead(agent.address, this.items.node, concerned))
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

  /** Its items stay. */
  forget(agent: Agent): void {
    this.#watches.delete(agent.name);
    this.#overrun.delete(agent);
  }

  /** An agent has taken a notice, so a later change needs one of its own. */
  noticeTaken(agent: Agent, { key, change }: SpaceChange): void {
    if (change === 'many') this.#overrun.get(agent)?.delete(key);
  }

  /** Notices fill at most half a mailbox. Past that, one stands for all the rest. */
  #notify(agent: Agent, prefix: string, news: SpaceChange): void {
    const overrun = this.#overrun.get(agent) ?? new Set<string>();
    if (overrun.has(prefix)) return;
    const isBehind = (agent.mailbox?.fromOthers.count ?? 0) >= this.services.profile.mailbox.count / 2;
    if (isBehind) this.#overrun.set(agent, overrun.add(prefix));
    const input = isBehind ? { key: prefix, change: 'many' } : { ...news };
    this.mail.accept(agent, noticeTo(agent.address, { hook: 'spaceChanged', input }));
    this.onDue(agent);
  }
}
