import { Queue } from '../base/queue.ts';
import { SLICE_TIME } from '../engine/batch.ts';
import type { Agent } from './agent.ts';

const isReady = (agent: Agent): boolean => agent.hasWork && !agent.isResting;

/** Chooses who runs next: round robin, with urgent agents first. An agent whose turn ran long skips rounds to pay for it. */
export class RunQueue {
  readonly #waiting = new Queue<Agent>();
  readonly #urgent = new Set<Agent>();
  /** Picked for the last batch, which ended before it reached them. */
  #passedOver: Agent[] = [];
  /** How many of the agents last taken were taken as urgent. */
  #urgentTaken = 0;
  /** The last batch reached only urgent agents, so the next takes none, lest the others starve. */
  #skipsUrgent = false;

  get isEmpty(): boolean {
    return this.#waiting.length === 0 && this.#passedOver.length === 0;
  }

  add(agent: Agent): void {
    if (!isReady(agent)) return;
    if (agent.isUrgent) this.#urgent.add(agent);
    if (agent.isQueued) return;
    agent.isQueued = true;
    this.#waiting.push(agent);
  }

  /** Up to `most` agents. Each must come back through `putBack` or, if it has more work after running, `add`. */
  take(most: number): Agent[] {
    const inLine = this.#takeInLine(most);
    const urgent = this.#skipsUrgent ? [] : this.#takeUrgent(most);
    this.#urgentTaken = urgent.length;
    return urgent.length > 0 ? [...new Set([...urgent, ...inLine])] : inLine;
  }

  /** @param reached how many of the agents last taken were run */
  putBack(agents: readonly Agent[], reached: number): void {
    this.#skipsUrgent = this.#urgentTaken > 0 && reached <= this.#urgentTaken && agents.length > this.#urgentTaken;
    for (const agent of agents.slice(reached)) {
      if (agent.isUrgent) this.#urgent.add(agent);
      if (!agent.isQueued) this.#passedOver.push(agent);
      agent.isQueued = true;
    }
  }

  charge(agent: Agent, milliseconds: number): void {
    agent.debt = Math.max(0, Math.floor(agent.debt + milliseconds - 2 * SLICE_TIME));
  }

  #takeInLine(most: number): Agent[] {
    const picked = this.#passedOver;
    this.#passedOver = [];
    do this.#fill(picked, most);
    while (picked.length === 0 && this.#waiting.length > 0);
    for (const agent of picked) agent.isQueued = false;
    return picked.filter(isReady);
  }

  #takeUrgent(most: number): Agent[] {
    const picked: Agent[] = [];
    for (const agent of this.#urgent) {
      this.#urgent.delete(agent);
      const mayGoFirst = agent.debt === 0 && isReady(agent) && agent.isUrgent;
      if (mayGoFirst && picked.push(agent) >= most) break;
    }
    return picked;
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
