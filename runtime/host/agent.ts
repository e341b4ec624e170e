import { addressOn } from '../acl/address.ts';
import type { Message } from '../acl/message.ts';
import type { Question } from '../acl/replies.ts';
import type { Cancel } from '../base/clock.ts';
import type { Value } from '../encoding/value.ts';
import type { Snapshot } from '../engine/image.ts';
import type { Problem } from '../sdk/abi.ts';
import type { App } from './apps.ts';
import type { ContactList } from './contact-list.ts';
import type { Deployment } from './deployment.ts';
import type { SpillLocation } from './heap-cache.ts';
import type { Mailbox } from './mailbox.ts';
import type { Timer } from './timers.ts';

export type Phase =
  | 'loaded'
  | 'initializing'
  | 'initialized'
  | 'starting'
  | 'started'
  | 'stopping'
  | 'stopped'
  | 'concluding'
  | 'concluded';

/** A handler's run from start to end, which spans several turns if it awaits. */
export interface Task {
  readonly id: number;
  /** The request to answer with a `failure`, if the task fails. */
  readonly question: Question | undefined;
  /** Its result is sent as the reply. */
  readonly isAction: boolean;
  /** The `failure` or `not-understood` that it handles, whose sender must not get another in return. */
  readonly complaint?: Pick<Message, 'sender' | 'performative'>;
  /** The name of its handler, once it has gone on past its first turn. */
  handler?: string;
}

/** Something that a task awaits: a reply from `peer`, a driver's result, or just the passing of time. */
export interface Wait {
  readonly id: number;
  readonly task: Task | undefined;
  /** Infinite for a driver, which has its own limit. */
  readonly milliseconds: number;
  readonly peer: string | undefined;
  /** It is resumed with the answer itself, and not with its content. */
  readonly isWhole: boolean;
  cancel?: Cancel;
}

/** A feature's call of one of the agent's handlers, queued with `addEvent`. It makes the agent urgent. */
export interface HandlerEvent {
  readonly kind: 'handler';
  readonly group: 'hook' | 'inputs';
  name: string;
  readonly input: object;
}

/** Work other than mail. It is not stored: a timer whose tick is lost falls due again at boot. */
export type InternalEvent =
  | { readonly kind: 'tick'; readonly timer: Timer }
  | { readonly kind: 'wake'; readonly wait: Wait; readonly problem: Problem | undefined; readonly result?: Value }
  | HandlerEvent
  | { readonly kind: 'link'; readonly up: boolean }
  | { readonly kind: 'forget'; readonly waits: readonly number[] };

/** One agent's data. A node may hold 100,000, so its collections exist only while they hold something. */
export class Agent {
  readonly address: string;
  phase: Phase = 'loaded';
  /** Why it is stopped, unless an operator stopped it. */
  problem: string | undefined;
  /** Why it counts as failing, until it has recovered. */
  failing: string | undefined;
  /** Set while its code is loaded. */
  app: App | undefined;

  /** The heap and the saved state are either here, or spilled to disk: see `HeapCache`. */
  snapshot: Snapshot | undefined;
  state: Uint8Array | undefined;
  spilled: SpillLocation | undefined;
  stateBytes = 0;

  mailbox: Mailbox | undefined;
  events: InternalEvent[] | undefined;
  /** Who has written to it, and so may be answered without a grant. */
  writers: ContactList | undefined;
  /** Replies that are let in although `accept` does not name their sender. */
  awaited: ContactList | undefined;
  timers: Map<string, Timer> | undefined;
  tasks: Map<number, Task> | undefined;
  waits: Map<number, Wait> | undefined;

  isQueued = false;
  isResting = false;
  /** Set by a feature that is about to take it off this node. It takes no more turns. */
  isLeaving = false;
  /** What its last slice left waiting, and so goes first in the next. */
  owed: 'mail' | 'event' | undefined;
  /** Processor time that it has had beyond its fair share, in milliseconds. */
  debt = 0;
  lastRanAt = Number.NEGATIVE_INFINITY;
  /** How often it has broken a limit lately. */
  strikes = 0;
  cancelStrikeReset: Cancel | undefined;

  turns = 0;
  failures = 0;
  cpuTime = 0;
  peakHeap = 0;

  constructor(
    readonly name: string,
    node: string,
    public deployment: Deployment,
  ) {
    this.address = addressOn(node, name);
  }

  /** An agent whose home is another node goes by its whole address. */
  get isVisitor(): boolean {
    return this.name.includes('@');
  }

  get hasWork(): boolean {
    return this.phase === 'started' && !this.isLeaving && (this.mailbox !== undefined || this.events !== undefined);
  }

  /** Whether it runs ahead of other agents: it has urgent mail, or an event such as a changed input. */
  get isUrgent(): boolean {
    return (this.mailbox?.hasUrgent || this.events?.some(({ kind }) => kind === 'handler')) ?? false;
  }

  addEvent(event: InternalEvent): void {
    this.events ??= [];
    this.events.push(event);
  }

  removeEvents(isDone: (event: InternalEvent) => boolean): void {
    const left = this.events?.filter((event) => !isDone(event));
    this.events = left?.length ? left : undefined;
  }
}
