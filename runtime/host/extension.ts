import type { Message } from '../acl/message.ts';
import { Emitter } from '../base/emitter.ts';
import type { Manifest } from '../bundle/manifest.ts';
import type { Value } from '../encoding/value.ts';
import type { Arguments } from '../engine/arguments.ts';
import type { Fault } from '../engine/faults.ts';
import type { SliceResult } from '../engine/slice.ts';
import type { Agent, Wait } from './agent.ts';
import type { App } from './apps.ts';
import type { Notice } from './notices.ts';
import type { AgentTurn } from './turn.ts';

/** What a feature adds to the host, by calling `host.extend` when it opens. */
export interface HostExtension {
  /** The host's side of its `ctx` calls, by syscall name. */
  readonly calls?: Readonly<Record<string, CallHandler>>;
  /** Requests for these actions go to the agent's hook of the same name. */
  readonly actions?: Readonly<Record<string, ActionReader>>;
  /** A batch commits after it has run, so it holds at most one agent whose grant lets it change shared data. */
  readonly exclusiveGrant?: string;
  /** Notices for this hook report a failure, and so are logged if the agent lacks the hook. */
  readonly failureHook?: string;
  /** The app as an agent from another node may run it here. Throws if it may not. */
  readonly asVisitor?: (app: App) => App;
}

/**
 * A turn may fail or be retried, so a handler changes only the turn: it adds to `turn.effects`, and keeps its own
 * state in `turn.local`. A `MidgeError` that it throws is thrown in the agent. In a swap, `start` runs before `stop`
 * commits and does not see its effects, so a call that changes shared data must refuse in `stop`.
 */
export type CallHandler = (turn: AgentTurn, args: Arguments) => Value | undefined;

/** Returns the hook's input, or nothing to treat the request like any other. A `MidgeError` makes it `not-understood`. */
export type ActionReader = (app: App, args: Value | undefined) => object | undefined;

/** Something that a turn has asked for, which happens only if the turn commits. */
export interface Effect {
  /** How much of the agent's data it holds, for the turn's quota. */
  readonly bytes?: number;
  /** Begins with the commit, and lasts until the feature calls `tasks.resume`. */
  readonly wait?: Wait;
  /** It is harmless to repeat, so a frequent timer tick that does nothing else need not be saved. */
  readonly isIdempotent?: boolean;
  /** Runs within the journal commit that holds the rest of the turn. It must not throw. */
  commit(agent: Agent): void;
}

/** What happens in a host. Its own components subscribe in the same way as features. */
export class HostEvents {
  /** The agent has new work. Whoever gives it mail or an internal event emits this. */
  readonly due = new Emitter<[agent: Agent]>();
  /** Its status has changed: its phase, its deployment, or being slowed or failing. */
  readonly changed = new Emitter<[agent: Agent]>();
  /** It has come up or gone down. */
  readonly settled = new Emitter<[agent: Agent]>();
  /** A slice of its turns has been committed. `fault` is that of the last one, if it failed. */
  readonly ran = new Emitter<[agent: Agent, result: SliceResult<AgentTurn>, fault: Fault | undefined]>();
  readonly noticeHandled = new Emitter<[agent: Agent, notice: Notice]>();

  // A listener of the following refuses the step by throwing a `MidgeError`.

  /** An agent whose home is here is about to be installed or started with this manifest. */
  readonly admitting = new Emitter<[manifest: Manifest]>();
  /** An agent is about to start with these grants. */
  readonly starting = new Emitter<[agent: Agent, manifest: Manifest]>();
  /** An agent has called `send`, `reply` or `request`. */
  readonly sending = new Emitter<[message: Message]>();
  /** An order names an agent that is not here. */
  readonly missing = new Emitter<[name: string]>();
}

/** All of a host's extensions, merged. */
export class Extensions {
  readonly calls = new Map<string, CallHandler>();
  readonly actions = new Map<string, ActionReader>();
  readonly exclusiveGrants = new Set<string>();
  readonly failureHooks = new Set<string | undefined>();
  asVisitor: HostExtension['asVisitor'];

  add({ calls = {}, actions = {}, exclusiveGrant, failureHook, asVisitor }: HostExtension): void {
    for (const [name, handler] of Object.entries(calls)) this.calls.set(name, handler);
    for (const [name, reader] of Object.entries(actions)) this.actions.set(name, reader);
    if (exclusiveGrant) this.exclusiveGrants.add(exclusiveGrant);
    if (failureHook) this.failureHooks.add(failureHook);
    this.asVisitor ??= asVisitor;
  }
}
