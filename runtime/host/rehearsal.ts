import type { Value } from '../encoding/value.ts';
import type { Fault } from '../engine/faults.ts';
import type { Snapshot } from '../engine/image.ts';
import type { Agent } from './agent.ts';
import type { App } from './apps.ts';
import type { HostCore } from './core.ts';
import { turnForHook } from './dispatch.ts';
import { AgentTurn } from './turn.ts';
import type { TurnCommitter } from './turn-committer.ts';
import { contextOf, type TurnContext } from './turn-context.ts';

type TurnFactory = (previous: AgentTurn | undefined) => AgentTurn;

/** Lifecycle turns that are run first and committed later, so that a swap happens whole or not at all. */
export class Rehearsal {
  readonly turns: AgentTurn[] = [];
  /** As the last good turn left it. */
  state: Value | undefined;
  /** A fresh heap, unless it is replaced before the first turn. A sleeping one stays valid whatever these turns do. */
  snapshot: Snapshot;
  readonly #context: TurnContext;

  /**
   * @param committer counts the turns and logs their failures, unless they are only a comparison
   * @param overdraft how far restored state may take the heap past its limit
   */
  constructor(
    private readonly core: HostCore,
    private readonly committer: TurnCommitter | undefined,
    agent: Agent,
    app: App,
    private readonly overdraft = Number.POSITIVE_INFINITY,
  ) {
    this.snapshot = app.program.fresh;
    this.#context = contextOf(core, agent, app);
  }

  /** Brings a fresh heap up from stored state, then runs those of the hooks that the agent has, up to a failure. */
  play(
    restore: readonly [config: Value, state: Value | undefined, upgradedFrom: string | undefined] | undefined,
    hooks: readonly (readonly [name: string, input: object])[],
    staysAwake = false,
  ): Promise<Fault | undefined> {
    const { agent, app } = this.#context;
    const script: TurnFactory[] = [];
    if (restore) script.push(() => new AgentTurn(this.#context, ['restore', agent.address, ...restore]));
    for (const [name, input] of hooks.filter(([name]) => app.program.outline.hook.includes(name)))
      script.push((previous) => turnForHook(this.#context, name, input, previous));
    return this.#perform(script, staysAwake);
  }

  /** Takes a turn that was first taken under other code. */
  repeat({ event, task }: AgentTurn): Promise<Fault | undefined> {
    return this.#perform([() => new AgentTurn(this.#context, event, task)], false);
  }

  async #perform(script: TurnFactory[], staysAwake: boolean): Promise<Fault | undefined> {
    const { turns } = this;
    const { agent, app, services } = this.#context;
    while (script.length > 0) {
      const [result] = await services.engine.run<AgentTurn>([
        {
          program: app.program,
          snapshot: this.snapshot,
          budget: app.manifest.turn,
          stateLimit: this.core.storage.stateLimit(agent),
          overdraft: this.overdraft,
          staysAwake,
          next: (done) => script[done.length]?.(done.at(-1) ?? turns.at(-1)),
        },
      ]);
      if (!result) continue;
      this.committer?.count(agent, result);
      this.snapshot = result.snapshot;
      if (result.state !== undefined) this.state = result.state;
      turns.push(...result.done);
      script.splice(0, result.done.length);
      if (!result.failed) continue;
      const fault = result.failed.turn.explain(result.failed.fault);
      this.committer?.report(agent, result.failed.turn, fault);
      return fault;
    }
    return undefined;
  }
}
