import { Alarm } from '../clock.ts';
import type { Agent } from './agent.ts';
import type { Parts } from './ledger.ts';
import { expired } from './routing.ts';

/** Mailboxes are searched no more often than this. */
const LEAST_GAP = 250;

/** Returns mail when its deadline passes, so that a sender need not wait for a stopped or busy agent to reach it. */
export class OverdueMail {
  readonly #watched = new Set<Agent>();
  readonly #alarm: Alarm;
  #next = Number.POSITIVE_INFINITY;
  #isClosed = false;

  /** @param betweenTurns a turn under way counts on the order of its mailbox */
  constructor(
    private readonly parts: Parts,
    betweenTurns: (job: () => void) => void,
  ) {
    this.#alarm = new Alarm(parts.services.clock, () => betweenTurns(() => this.#sweep()));
    parts.services.time.onShift(() => betweenTurns(() => this.#sweep()));
  }

  watch(agent: Agent): void {
    const { time } = this.parts.services;
    const deadline = agent.mailbox?.earliestDeadline ?? Number.POSITIVE_INFINITY;
    if (deadline === Number.POSITIVE_INFINITY || this.#isClosed) return;
    this.#watched.add(agent);
    if (deadline >= this.#next || !time.isKnown) return;
    this.#next = deadline;
    this.#alarm.set(Math.max(LEAST_GAP, deadline + 1 - time.now()));
  }

  close(): void {
    this.#isClosed = true;
    this.#alarm.clear();
    this.#watched.clear();
  }

  #sweep(): void {
    const { mail, services } = this.parts;
    const now = services.time.now();
    const agents = [...this.#watched];
    this.#watched.clear();
    this.#next = Number.POSITIVE_INFINITY;
    for (const agent of agents) {
      const { mailbox } = agent;
      for (const letter of mailbox && mailbox.earliestDeadline < now ? mailbox.bringOverdueForward(now) : []) {
        mail.consume(agent, letter);
        mail.bounce(letter.message, agent.address, expired(letter.message));
      }
      this.watch(agent);
    }
  }
}
