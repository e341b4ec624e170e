import { sameBytes } from '../encoding/bytes.ts';
import { encodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import type { Fault } from '../engine/faults.ts';
import type { Snapshot } from '../engine/image.ts';
import { withTrace } from '../engine/program.ts';
import type { SliceResult } from '../engine/slice.ts';
import type { Outputs } from '../features/io/outputs.ts';
import type { InformationSpace } from '../features/space/space.ts';
import type { SpaceChange } from '../sdk/space.ts';
import type { Agent } from './agent.ts';
import { awaitReplies } from './contacts.ts';
import type { Effect } from './effects.ts';
import type { HeapCache } from './heap-cache.ts';
import type { Mailboxes } from './mailboxes.ts';
import { noticeIn } from './notices.ts';
import type { SavedStates } from './saved-states.ts';
import type { Services } from './services.ts';
import type { Tasks } from './tasks.ts';
import type { Timer, Timers } from './timers.ts';
import type { AgentTurn } from './turn.ts';

/** A tick this frequent that only writes outputs is holding them, and is not saved. A rarer one is a command. */
const FREQUENT_TICK = 600_000;

const ACTS: ReadonlySet<Effect['kind']> = new Set(['send', 'call', 'wish', 'space']);

function tickOf(turn: AgentTurn | undefined): Timer | undefined {
  return turn?.cause && 'timer' in turn.cause ? turn.cause.timer : undefined;
}

/** It may be the rest of a tick, which was not saved because it had done nothing yet. */
const callsAfterAwaiting = ({ event, effects }: AgentTurn): boolean =>
  event[0] === 'resume' && effects.all.some(({ kind }) => kind === 'call');

/** The parts of a host that turns act on. */
export interface Parts {
  readonly services: Services;
  readonly mail: Mailboxes;
  readonly timers: Timers;
  readonly tasks: Tasks;
  readonly dormitory: HeapCache;
  readonly shelf: SavedStates;
  readonly outputs: Outputs;
  readonly space: InformationSpace;
  /** How many bytes more the node may store. */
  freeStorage(): number;
  /** How large the state may get: its quota, or less on a node that is nearly full. */
  stateLimit(agent: Agent): number;
}

/**
 * Enters finished turns into the journal: taking the message, changing the state and sending, all in one run of the
 * event loop and so in one commit. That is what makes a turn a transaction.
 */
export class TurnCommitter {
  constructor(private readonly parts: Parts) {}

  enter(agent: Agent, turns: readonly AgentTurn[], snapshot: Snapshot | undefined, state: Value | undefined): void {
    let hasActed = this.#saveHeap(agent, snapshot, state);
    let haveTimersChanged = false;
    const tick = tickOf(turns[0]);
    const isRareTick = tick !== undefined && tick.schedule.span > FREQUENT_TICK;
    for (const turn of turns) {
      haveTimersChanged = this.#consumeCause(agent, turn) || haveTimersChanged;
      this.writeLogs(agent, turn);
      const { openedTask } = turn;
      if (openedTask) {
        openedTask.handler = turn.handler;
        this.parts.tasks.open(agent, openedTask);
      }
      for (const effect of turn.effects.all) {
        haveTimersChanged = this.#apply(agent, effect) || haveTimersChanged;
        hasActed ||= ACTS.has(effect.kind) || (effect.kind === 'write' && isRareTick);
      }
    }
    // A tick that did something is saved as done. One that did nothing may safely come again after a crash.
    if (haveTimersChanged || (hasActed && tick) || (agent.timers && turns.some(callsAfterAwaiting)))
      this.parts.timers.save(agent);
  }

  /** A failed turn uses up its message, and leaves nothing but its log lines and a `failure`. */
  enterFailure(agent: Agent, turn: AgentTurn, fault: Fault): void {
    const { mail, tasks, timers } = this.parts;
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
    this.writeLogs(agent, turn);
    const text = withTrace(`${fault.code}: ${fault.message}`, fault.trace);
    this.parts.services.log.add(agent.name, 'error', text, turn.bundle);
  }

  writeLogs(agent: Agent, { logs, bundle }: AgentTurn): void {
    if (logs) for (const [level, text] of logs) this.parts.services.log.add(agent.name, level, text, bundle);
  }

  /** @returns whether the state changed */
  #saveHeap(agent: Agent, snapshot: Snapshot | undefined, state: Value | undefined): boolean {
    const { dormitory, services } = this.parts;
    dormitory.fetch(agent);
    const encoded = state === undefined ? undefined : encodeState(state);
    const changed = encoded && !(agent.state && sameBytes(agent.state, encoded)) ? new Uint8Array(encoded) : undefined;
    if (changed) services.journal.put(`state/${agent.name}`, changed);
    dormitory.keep(agent, snapshot, changed ?? agent.state);
    return changed !== undefined;
  }

  /** @returns whether the timers must be saved */
  #consumeCause(agent: Agent, { cause, event }: AgentTurn): boolean {
    if (event[0] === 'resume') this.parts.tasks.endWait(agent, event[1]);
    if (!cause) return false;
    if ('message' in cause) {
      this.parts.mail.consume(agent, cause);
      const notice = noticeIn(cause.message);
      if (notice?.hook === 'spaceChanged') this.parts.space.noticeTaken(agent, notice.input as unknown as SpaceChange);
      return false;
    }
    agent.removeEvents((chore) => chore === cause);
    return cause.kind === 'tick' && this.parts.timers.advance(agent, cause.timer);
  }

  /** @returns whether the timers must be saved */
  #apply(agent: Agent, effect: Effect): boolean {
    const { services, outputs, tasks, timers } = this.parts;
    if (effect.kind === 'timer') return timers.set(agent, effect.name, effect.schedule);
    if (effect.kind === 'send') {
      awaitReplies(agent, agent.deployment.accept, effect.parcel.message, services.journal);
      services.post.send(effect.parcel);
    } else if (effect.kind === 'wait') tasks.beginWait(agent, effect.wait);
    else if (effect.kind === 'wish') services.onWish?.(agent, effect.wish);
    else if (effect.kind === 'space') this.parts.space.apply(effect.change, agent.address);
    else if (effect.kind === 'watch') this.parts.space.watch(agent, effect.prefix, effect.isWanted);
    else if (effect.kind === 'wake') tasks.endWait(agent, effect.id);
    else if (effect.kind === 'finish') tasks.close(agent, effect.task);
    else if (effect.kind === 'call') tasks.call(agent, effect.wait, effect.name, effect.args);
    else outputs.write(effect.name, effect.value);
    return false;
  }
}
