import { SLICE_TIME } from '../engine/batch.ts';
import { Queue } from '../queue.ts';
import type { Agent } from './agent.ts';

/** Whose go it is: round robin, with urgent mail first, and a turn that took long paid for by sitting rounds out. */
export class RunQueue {
  readonly #waiting = new Queue<Agent>();
  readonly #urgent = new Set<Agent>();
  /** Picked for the last batch, which ended before it reached them. */
  #passedOver: Agent[] = [];
  #wereAllPassedOver = false;

  get isEmpty(): boolean {
    return this.#waiting.length === 0 && this.#passedOver.length === 0;
  }

  add(agent: Agent): void {
    if (!agent.hasWork || agent.isResting) return;
    if (agent.mailbox?.hasUrgent) this.#urgent.add(agent);
    if (agent.isQueued) return;
    agent.isQueued = true;
    this.#waiting.push(agent);
  }

  /** Up to `most` agents. Each must come back through `putBack` or, if it has more work after running, `add`. */
  take(most: number): Agent[] {
    const inLine = this.#passedOver;
    this.#passedOver = [];
    do this.#fill(inLine, most);
    while (inLine.length === 0 && this.#waiting.length > 0);
    for (const agent of inLine) agent.isQueued = false;
    const urgent: Agent[] = [];
    // Urgent mail goes first, but cannot shut everybody else out for two batches running.
    for (const agent of this.#wereAllPassedOver ? [] : this.#urgent) {
      this.#urgent.delete(agent);
      if (agent.debt === 0 && urgent.push(agent) >= most) break;
    }
    const picked = urgent.length > 0 ? [...new Set([...urgent, ...inLine])] : inLine;
    this.#wereAllPassedOver = urgent.length > 0 && picked.length > urgent.length;
    this.#urgentCount = urgent.length;
    return picked.filter((agent) => agent.hasWork && !agent.isResting);
  }

  #urgentCount = 0;

  /** @param reached how many of the agents last taken had their go */
  putBack(agents: readonly Agent[], reached: number): void {
    if (reached > this.#urgentCount) this.#wereAllPassedOver = false;
    for (const agent of agents.slice(reached)) {
      if (agent.mailbox?.hasUrgent) this.#urgent.add(agent);
      if (!agent.isQueued) this.#passedOver.push(agent);
      agent.isQueued = true;
    }
  }

  charge(agent: Agent, milliseconds: number): void {
    agent.debt = Math.max(0, Math.floor(agent.debt + milliseconds - 2 * SLICE_TIME));
  }

  #fill(picked: Agent[], most: number): void {
    for (let left = this.#waiting.length; left > 0 && picked.length < most; left--) {
      const agent = this.#waiting.shift() as Agent;
      if (agent.debt === 0) picked.push(agent);
      else this.#waiting.push(agent);
      agent.debt = Math.max(0, agent.debt - SLICE_TIME);
    }
  }
}
