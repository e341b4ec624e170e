import type { Agent } from './agent.ts';
import { tellsOfLostBundle } from './deployment.ts';
import type { Lifecycle } from './lifecycle.ts';
import type { Probations } from './probations.ts';
import type { Retries } from './retries.ts';

/** Starts a stored agent, and decides what follows if it does not come up. No turn may be under way. */
export class Starter {
  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly probations: Probations,
    private readonly retries: Retries,
  ) {}

  /** A version on probation that does not come up has failed it. One whose key is revoked just stays stopped. */
  async start(agent: Agent, reason: 'boot' | 'start'): Promise<void> {
    const error = await this.lifecycle.start(agent, reason);
    if (error?.code === 'storage' && agent.problem) return this.#retry(agent);
    const { probation } = agent.deployment;
    if (!error || !probation || error.code === 'untrusted') return;
    // The gateway sends a lost bundle again. Until then, an earlier version is better than none.
    if (tellsOfLostBundle(error.message) && !probation.fallback) return;
    await this.probations.fail(agent, `it did not start: ${error.message}`);
  }

  /** The store may become readable again. */
  #retry(agent: Agent): void {
    const { problem, deployment } = agent;
    this.retries.later(`the start of ${agent.name}`, async () => {
      const isUnchanged = agent.phase === 'stopped' && agent.problem === problem && agent.deployment === deployment;
      if (isUnchanged) await this.start(agent, 'boot');
    });
  }
}
