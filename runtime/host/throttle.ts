import type { Cancel, Clock } from '../base/clock.ts';
import type { ErrorCode } from '../base/errors.ts';
import type { Fault } from '../engine/faults.ts';
import type { Agent } from './agent.ts';
import type { App } from './apps.ts';
import type { HostEvents } from './extension.ts';

const LIMIT_CODES: readonly ErrorCode[] = ['timeout', 'out-of-memory', 'stack-overflow', 'quota'];
const STRIKES_TO_SLOW = 3;
const STRIKES_LAST = 60_000;
const SLOWED_SHARE = 0.25;
const LONGEST_PENALTY = 5000;

export const isSlowed = ({ strikes }: Agent): boolean => strikes >= STRIKES_TO_SLOW;

export function resetStrikes(agent: Agent): void {
  agent.cancelStrikeReset?.();
  agent.cancelStrikeReset = undefined;
  agent.strikes = 0;
}

/** Makes an agent rest between turns: to keep it to its `cpu` share, and if it keeps breaking its limits. */
export class Throttle {
  readonly #resting = new Map<Agent, Cancel>();

  constructor(
    private readonly clock: Clock,
    private readonly events: HostEvents,
    private readonly onRested: (agent: Agent) => void,
  ) {}

  get isHoldingAny(): boolean {
    return this.#resting.size > 0;
  }

  /** @param milliseconds how long the agent has just run for */
  judge(agent: Agent, fault: Fault | undefined, milliseconds: number): void {
    const brokeLimit = fault !== undefined && LIMIT_CODES.includes(fault.code);
    if (brokeLimit) this.#strike(agent);
    const restFor = (share: number): number => milliseconds * (1 / share - 1);
    const penalty = brokeLimit && isSlowed(agent) ? Math.min(LONGEST_PENALTY, restFor(SLOWED_SHARE)) : 0;
    const rest = Math.max(penalty, restFor((agent.app as App).manifest.cpu));
    if (rest > 0) this.#rest(agent, rest);
  }

  close(): void {
    for (const cancel of this.#resting.values()) cancel();
    this.#resting.clear();
  }

  #strike(agent: Agent): void {
    if (++agent.strikes === STRIKES_TO_SLOW) this.events.changed.emit(agent);
    agent.cancelStrikeReset?.();
    agent.cancelStrikeReset = this.clock.after(STRIKES_LAST, () => {
      const wasSlowed = isSlowed(agent);
      resetStrikes(agent);
      if (wasSlowed) this.events.changed.emit(agent);
    });
  }

  #rest(agent: Agent, milliseconds: number): void {
    const end = (): void => {
      agent.isResting = false;
      this.#resting.delete(agent);
      this.onRested(agent);
    };
    agent.isResting = true;
    this.#resting.set(agent, this.clock.after(milliseconds, end));
  }
}
