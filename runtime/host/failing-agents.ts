import { Damping } from '../base/damping.ts';
import type { Fault } from '../engine/faults.ts';
import type { SliceResult } from '../engine/slice.ts';
import { defineTable } from '../store/table.ts';
import type { Agent } from './agent.ts';
import type { HostCore } from './core.ts';
import { FailureRun } from './failure-run.ts';
import type { AgentTurn } from './turn.ts';

const LONGEST_REASON = 200;

/** The deployment that was failing, how, and in which of its handlers. */
type Row = [bundle: string, tag: string, reason: string, handlers: string[]];

const FAILING = defineTable<Row>('failing');

interface Watch {
  readonly bundle: string;
  readonly tag: string;
  readonly run: FailureRun;
  readonly damping: Damping;
}

/** Marks the agents that keep failing, until they work again. The mark is stored, since a restart is no recovery. */
export class FailingAgents {
  /** Only for agents that have failed lately. */
  readonly #watches = new Map<Agent, Watch>();

  /** It must be the first to hear of a change, so that other listeners see the mark cleared. */
  constructor(private readonly core: HostCore) {
    core.events.changed.on((agent) => this.#review(agent));
    core.events.ran.on((agent, result, fault) => this.#observe(agent, result, fault));
  }

  async restore(): Promise<void> {
    const { journal } = this.core.services;
    for await (const [name, [bundle, tag, reason, handlers]] of FAILING.scan(journal)) {
      const agent = this.core.agents.get(name);
      if (agent) {
        agent.failing = reason;
        this.#watch(agent, { bundle, tag }, new FailureRun(handlers));
      } else FAILING.delete(journal, name);
    }
  }

  #observe(agent: Agent, result: SliceResult<AgentTurn>, fault: Fault | undefined): void {
    const watch = this.#watches.get(agent) ?? (fault && this.#watch(agent, agent.deployment, new FailureRun()));
    if (!watch) return;
    const verdict = watch.run.observe(agent, result);
    if (verdict !== undefined) {
      watch.damping.persist();
      if (agent.failing === undefined) this.#mark(agent, watch, `${verdict}: ${fault?.message}`);
    } else if (agent.failing !== undefined && !watch.run.isFailing) watch.damping.abate();
    else if (agent.failing === undefined && watch.run.isClean && !watch.damping.isRecent) this.#watches.delete(agent);
  }

  /** An agent that is deployed anew or stopped on purpose starts clean. */
  #review(agent: Agent): void {
    const watch = this.#watches.get(agent);
    const { bundle, tag, stopped, parked } = agent.deployment;
    const isOver = stopped || parked || agent.phase === 'concluded';
    if (!watch || (!isOver && watch.bundle === bundle && watch.tag === tag)) return;
    watch.damping.close();
    this.#watches.delete(agent);
    this.#unmark(agent);
  }

  close(): void {
    for (const { damping } of this.#watches.values()) damping.close();
  }

  #watch(agent: Agent, { bundle, tag }: Pick<Watch, 'bundle' | 'tag'>, run: FailureRun): Watch {
    const damping = new Damping(this.core.services.clock, () => {
      this.#unmark(agent);
      this.core.services.log.add(agent.name, 'info', 'works again.');
      this.core.events.changed.emit(agent);
    });
    const watch = { bundle, tag, run, damping };
    this.#watches.set(agent, watch);
    return watch;
  }

  #mark(agent: Agent, { bundle, tag, run }: Watch, reason: string): void {
    agent.failing = reason.slice(0, LONGEST_REASON).toWellFormed();
    FAILING.put(this.core.services.journal, agent.name, [bundle, tag, agent.failing, run.failingHandlers]);
    this.core.events.changed.emit(agent);
  }

  #unmark(agent: Agent): void {
    if (agent.failing !== undefined) FAILING.delete(this.core.services.journal, agent.name);
    agent.failing = undefined;
  }
}
