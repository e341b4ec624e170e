import type { Agent } from './agent.ts';
import type { HostCore } from './core.ts';
import { DeadlineAlarm } from './deadline-alarm.ts';
import { expired } from './dispatch.ts';

/** Returns mail when its deadline passes, so that a sender need not wait for a stopped or busy agent to reach it. */
export class OverdueMail {
  readonly #watched = new Set<Agent>();
  readonly #alarm: DeadlineAlarm;
  #isClosed = false;

  /** @param betweenTurns runs a job between batches, since a turn under way relies on the order of its mailbox */
  constructor(
    private readonly core: HostCore,
    betweenTurns: (job: () => void) => void,
  ) {
    const { time } = core.services;
    const sweep = (): void => betweenTurns(() => this.#sweep());
    this.#alarm = new DeadlineAlarm(core.services, sweep);
    time.corrected.on(() => {
      for (const { mailbox } of this.#watched) mailbox?.changeDeadlines(({ message }) => time.mendDeadline(message));
      sweep();
    });
    time.clockSet.on(sweep);
  }

  watch(agent: Agent): void {
    const deadline = agent.mailbox?.earliestDeadline ?? Number.POSITIVE_INFINITY;
    if (deadline === Number.POSITIVE_INFINITY || this.#isClosed) return;
    this.#watched.add(agent);
    this.#alarm.watch(deadline);
  }

  close(): void {
    this.#isClosed = true;
    this.#alarm.clear();
    this.#watched.clear();
  }

  #sweep(): void {
    const { mail, services } = this.core;
    const now = services.time.deadlineNow();
    const agents = [...this.#watched];
    this.#watched.clear();
    this.#alarm.clear();
    for (const agent of agents) {
      const { mailbox } = agent;
      for (const entry of mailbox && mailbox.earliestDeadline < now ? mailbox.bringOverdueForward(now) : []) {
        mail.consume(agent, entry);
        mail.bounce(entry.message, agent.address, expired(entry.message));
      }
      this.watch(agent);
    }
  }
}
