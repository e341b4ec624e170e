import type { Agent } from './agent.ts';
import type { HostCore } from './core.ts';

/** Runs the `link` hook of each agent that has one: when the link goes up or down, and at its start if the link is up. */
export class LinkHook {
  #isUp = false;

  constructor(private readonly core: HostCore) {
    core.events.settled.on((agent) => this.#isUp && this.#queue(agent));
  }

  set(isUp: boolean): void {
    if (isUp === this.#isUp) return;
    this.#isUp = isUp;
    for (const agent of this.core.agents.values()) this.#queue(agent);
  }

  #queue(agent: Agent): void {
    if (!agent.app?.program.outline.hook.includes('link')) return;
    agent.addEvent({ kind: 'link', up: this.#isUp });
    this.core.events.due.emit(agent);
  }
}
