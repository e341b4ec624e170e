import { sameBytes } from '../encoding/bytes.ts';
import { encodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import type { Fault } from '../engine/faults.ts';
import type { Snapshot } from '../engine/image.ts';
import { withTrace } from '../engine/program.ts';
import type { SliceResult } from '../engine/slice.ts';
import type { Agent } from './agent.ts';
import { awaitReplies } from './contacts.ts';
import type { HostCore } from './core.ts';
import type { TurnEffect } from './effects.ts';
import { noticeIn } from './notices.ts';
import { STATES } from './tables.ts';
import type { Timer } from './timers.ts';
import type { AgentTurn } from './turn.ts';

/** A tick at least this frequent is not saved if its effects are idempotent, as when it holds an output on. */
const FREQUENT_TICK = 600_000;

function tickOf(turn: AgentTurn | undefined): Timer | undefined {
  return turn?.cause && 'timer' in turn.cause ? turn.cause.timer : undefined;
}

/** Such a turn may be the rest of a tick, which was not saved because it had done nothing yet. */
const callsAfterAwaiting = ({ event, effects }: AgentTurn): boolean =>
  event[0] === 'resume' && effects.all.some((effect) => effect.kind === undefined && effect.wait);

/**
 * Writes finished turns into the journal: taking the message, changing the state and sending, all in one run of the
 * event loop and so in one commit. That is what makes a turn a transaction.
 */
export class TurnCommitter {
  constructor(private readonly core: HostCore) {}

  commit(agent: Agent, turns: readonly AgentTurn[], snapshot: Snapshot | undefined, state: Value | undefined): void {
    let hasActed = this.#saveHeap(agent, snapshot, state);
    let haveTimersChanged = false;
    const tick = tickOf(turns[0]);
    const isRareTick = tick !== undefined && tick.schedule.span > FREQUENT_TICK;
    for (const turn of turns) {
      haveTimersChanged = this.#consumeCause(agent, turn) || haveTimersChanged;
      this.#writeLogs(agent, turn);
      const { openedTask } = turn;
      if (openedTask) {
        openedTask.handler = turn.handler;
        this.core.tasks.open(agent, openedTask);
      }
      for (const effect of turn.effects.all) {
        haveTimersChanged = this.#apply(agent, effect) || haveTimersChanged;
        hasActed ||= effect.kind === undefined ? isRareTick || !effect.isIdempotent : effect.kind === 'send';
      }
    }
    // A tick that did something is saved as done. One that did nothing may safely repeat after a crash.
    if (haveTimersChanged || (hasActed && tick) || (agent.timers && turns.some(callsAfterAwaiting)))
      this.core.timers.save(agent);
  }

  /** A failed turn uses up its message, and leaves nothing but its log lines and a `failure`. */
  commitFailure(agent: Agent, turn: AgentTurn, fault: Fault): void {
    const { mail, tasks, timers } = this.core;
    const { event, task, failedTask } = turn;
    if (this.#consumeCause(agent, turn)) timers.save(agent);
    this.report(agent, turn, fault);
    if (event[0] === 'resume') tasks.abandon(agent, [event[1]]);
    else if (task?.question) mail.fail(agent, task.question, fault);
    for (const open of [task, failedTask]) if (open) tasks.fail(agent, open, fault);
  }

  count(agent: Agent, { done, failed, milliseconds, peakBytes }: SliceResult<AgentTurn>): void {
    agent.turns += done.length + Number(failed !== undefined);
    agent.cpuTime += milliseconds;
    agent.peakHeap = Math.max(agent.peakHeap, peakBytes);
  }

  report(agent: Agent, turn: AgentTurn, fault: Fault): void {
    agent.failures++;
    this.#writeLogs(agent, turn);
    const text = withTrace(`${fault.code}: ${fault.message}`, fault.trace);
    this.core.services.log.add(agent.name, 'error', text, turn.bundle);
  }

  #writeLogs(agent: Agent, { logs, bundle }: AgentTurn): void {
    if (logs) for (const [level, text] of logs) this.core.services.log.add(agent.name, level, text, bundle);
  }

  /** @returns whether the state changed */
  #saveHeap(agent: Agent, snapshot: Snapshot | undefined, state: Value | undefined): boolean {
    const { heaps, services } = this.core;
    heaps.fetch(agent);
    const encoded = state === undefined ? undefined : encodeState(state);
    const changed = encoded && !(agent.state && sameBytes(agent.state, encoded)) ? new Uint8Array(encoded) : undefined;
    if (changed) STATES.put(services.journal, agent.name, changed);
    heaps.keep(agent, snapshot, changed ?? agent.state);
    return changed !== undefined;
  }

  /** @returns whether the timers must be saved */
  #consumeCause(agent: Agent, { cause, event }: AgentTurn): boolean {
    if (event[0] === 'resume') this.core.tasks.endWait(agent, event[1]);
    if (!cause) return false;
    if ('message' in cause) {
      this.core.mail.consume(agent, cause);
      const notice = noticeIn(cause.message);
      if (notice) this.core.events.noticeHandled.emit(agent, notice);
      return false;
    }
    agent.removeEvents((queued) => queued === cause);
    return cause.kind === 'tick' && this.core.timers.advance(agent, cause.timer);
  }

  /** @returns whether the timers must be saved */
  #apply(agent: Agent, effect: TurnEffect): boolean {
    const { services, tasks, timers } = this.core;
    if (effect.kind === 'timer') return timers.set(agent, effect.name, effect.schedule);
    if (effect.kind === 'send') {
      awaitReplies(agent, effect.parcel.message, services.journal);
      services.post.send(effect.parcel);
    } else if (effect.kind === 'wait') tasks.beginWait(agent, effect.wait);
    else if (effect.kind === 'wake') tasks.endWait(agent, effect.id);
    else if (effect.kind === 'finish') tasks.close(agent, effect.task);
    else {
      if (effect.wait) tasks.beginWait(agent, effect.wait);
      effect.commit(agent);
    }
    return false;
  }
}
