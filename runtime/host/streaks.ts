import { sameBytes } from '../encoding/bytes.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import type { Fault } from '../engine/faults.ts';
import type { Task } from './agent.ts';
import type { AgentTurn } from './turn.ts';

/** How many failures in a row fail a version, if the last good one completes the same turns. */
const PROVEN = 3;
/** How many it takes where there is nothing to compare with, and so the messages may be at fault. */
const UNPROVEN = 5;

/** Whether the last good version completes a turn, or nothing if it has no handler for it. */
export type Comparison = (turn: AgentTurn) => Promise<boolean | undefined>;

interface Failure {
  readonly turn: AgentTurn;
  readonly fault: Fault;
  /** The content of the message behind it. Timers and hooks have none. */
  readonly input: Uint8Array | undefined;
}

interface Streak {
  failures: Failure[];
  hasEverWorked: boolean;
}

/** Tells a version that keeps failing from one that was only sent bad messages. */
export class Streaks {
  readonly #byHandler = new Map<string, Streak>();
  readonly #firstTurns = new WeakMap<Task, AgentTurn>();

  succeeded(turn: AgentTurn): void {
    if (turn.openedTask) this.#firstTurns.set(turn.openedTask, turn);
    for (const task of turn.finishedTasks) {
      Object.assign(this.#streakOf(this.#firstTurns.get(task) ?? turn), { failures: [], hasEverWorked: true });
    }
  }

  /** @returns whether there are enough failures to call `judge` */
  failed(turn: AgentTurn, fault: Fault): boolean {
    const { event } = turn;
    // A peer that refused or never answered, or an input with no sample, is not this version's fault.
    if ((event[0] === 'resume' && event[3]) || fault.code === 'io-error') return false;
    const task = turn.failedTask ?? turn.task;
    const first = (task && this.#firstTurns.get(task)) ?? turn;
    const { cause } = first;
    const input = cause && 'message' in cause ? encodeCbor(cause.message.content ?? null) : undefined;
    return this.#streakOf(first).failures.push({ turn, fault, input }) >= PROVEN;
  }

  /** @returns why the version has failed, if it has */
  async judge(compare: Comparison): Promise<string | undefined> {
    for (const [handler, streak] of this.#byHandler) {
      if (streak.failures.length < PROVEN) continue;
      const counted: Failure[] = [];
      let needed = PROVEN;
      for (const failure of streak.failures) {
        const { turn, input } = failure;
        const didWork = await compare(turn);
        const isRepeat = input && counted.some((other) => other.input && sameBytes(other.input, input));
        // A repeated message counts again only if this handler has never worked, and the old version completes it.
        if (didWork === false || (isRepeat && (streak.hasEverWorked || !didWork))) continue;
        if (input && !didWork) needed = UNPROVEN;
        if (counted.push(failure) < needed) continue;
        return `${handler} failed ${needed} times in a row, with ${failure.fault.code}: ${failure.fault.message}`;
      }
      streak.failures = counted;
    }
    return undefined;
  }

  #streakOf({ handler }: AgentTurn): Streak {
    const streak = this.#byHandler.get(handler) ?? { failures: [], hasEverWorked: false };
    this.#byHandler.set(handler, streak);
    return streak;
  }
}
