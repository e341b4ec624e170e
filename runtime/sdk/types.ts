import type { Performative, Priority, Message as WireMessage } from '../acl/message.ts';
import type { Service } from '../bundle/services.ts';
import type { Value } from '../encoding/value.ts';
import type { Position, Report, Severity } from '../features/reports/report.ts';
import type { Forms, Submission } from './forms.ts';
import type { Space, SpaceChange } from './space.ts';
import type { Arrival, MoveFailure, Travel } from './travel.ts';

export type { Performative, Position, Priority, Report, Service, Severity, Value };

/** A FIPA ACL message. Its content comes from outside, so check it before relying on its shape. */
export type Message<Content = unknown> = WireMessage<Content>;

/** A message to send. The host adds `sender`. A receiver without `@node` is on the node where the agent is. */
export type Outgoing = Omit<Message, 'sender'>;

/** What it takes to answer a message. It is plain data, so it can wait in `ctx.state`. */
export type Answerable = Pick<Message, 'sender'> & Partial<Message>;

export interface RequestOptions
  extends Pick<Message, 'protocol' | 'conversationId' | 'inReplyTo' | 'language' | 'ontology' | 'priority'> {
  /** Milliseconds to wait for the answer. The default is 30,000. */
  timeout?: number;
  /** The default is `request`. */
  performative?: Performative;
  /** Resolve with the whole answer, and not only its content. */
  whole?: boolean;
}

/** What a service must have. With `platform`, that peer's directory is searched, and not the fleet's. */
export type Search = Partial<Service> & { platform?: string; limit?: number };

export interface Provider {
  /** Its address. */
  readonly agent: string;
  readonly services: readonly Partial<Service>[];
}

/** The inputs and outputs that the agent's grants name. */
export interface Io {
  /** An input's latest sample, or an output's present value. Throws if there is none, or if it is stale. */
  read<Sample extends Value = number>(name: string): Sample;
  /** Takes effect when the turn commits. Throws if the value is outside the output's range. */
  write(name: string, value: Value): void;
  /** Has a driver act, once, after the turn commits. Rejects with a `code` on the error. Awaiting it ends the turn. */
  call<Result = Value>(name: string, args?: Value): Promise<Result>;
  /** The names on this node that the agent's grants cover. */
  names(use: 'read' | 'write' | 'call'): string[];
  /** The `unit` that the device's configuration gives an input or an output, if any. */
  unit(name: string): string | undefined;
}

/** A change to what `ctx.io.read` gives: a new value, or the reason why there is none. */
export type Reading<Sample = Value> =
  | { readonly name: string; readonly value: Sample; readonly error?: undefined }
  | { readonly name: string; readonly value?: undefined; readonly error: string };

export interface Context<State = unknown, Config = Record<string, Value>> extends Travel {
  /** Durable. It holds JSON values and `Uint8Array`, and is saved with each turn. */
  state: State;
  /** The agent's address, `name@node`. */
  readonly self: string;
  /** `config` from `agent.json`, with the deployment's overrides. */
  readonly config: Readonly<Config>;
  readonly io: Io;
  /** Needs the `space` grant. */
  readonly space: Space;
  /** Needs a `send:` grant, unless each receiver has written to this agent. */
  send(message: Outgoing): void;
  reply(message: Answerable, performative: Performative, content?: unknown): void;
  /**
   * Sends a `request` and resolves with the content of the answer. Rejects, with a `code` on the error, on
   * `failure`, `refuse`, `not-understood` or the timeout. Awaiting it ends the turn.
   */
  request<Result = unknown>(to: string, content: unknown, options?: RequestOptions): Promise<Result>;
  /** Asks the gateway's directory who offers a service. Needs the `send:df@gateway` grant. */
  find(search: Search, options?: Pick<RequestOptions, 'timeout' | 'priority'>): Promise<Provider[]>;
  /** Files a report with the gateway. Needs the `report` grant. Returns its id, which is its message's `replyWith`. */
  report(report: Report): string;
  /** Runs `timers[name]` once. Like every named timer it is durable, and replaces one of the same name. */
  after(name: string, milliseconds: number): void;
  every(name: string, milliseconds: number): void;
  /** Runs `timers[name]` each day at a time such as `'06:30'`, in a zone such as `'Europe/Lisbon'`. */
  at(name: string, timeOfDay: string, zone: string): void;
  cancel(name: string): void;
  /** Whether `Date.now()` is the gateway's time. Until then it is only the device's own guess. */
  isTimeKnown(): boolean;
  /** What the clocks show in a zone such as `'Europe/Lisbon'`: now, or at a `Date` or milliseconds since 1970. */
  localTime(zone: string, moment?: number | Date): LocalTime;
}

export type Weekday = 'mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun';

export type LocalTime = {
  readonly weekday: Weekday;
  /** Such as `'2030-03-31'`. */
  readonly date: string;
  /** Such as `'06:30:00'`. */
  readonly time: string;
  /** The same, as milliseconds after 00:00. */
  readonly timeOfDay: number;
  /** How many milliseconds the zone's clocks are ahead of UTC. */
  readonly offset: number;
};

export interface Tick {
  readonly name: string;
  /** How many milliseconds after its time the timer fired. */
  readonly late: number;
}

export type StartReason = 'install' | 'boot' | 'swap' | 'rollback' | 'start' | 'arrival';
export type StopReason = 'stop' | 'swap' | 'remove' | 'shutdown' | 'move';

type Handler<State, Config, Input> = (ctx: Context<State, Config>, input: Input) => unknown;

// biome-ignore lint/suspicious/noExplicitAny: an action may give its arguments any type, or none
type Args = any;

export interface Agent<State, Config = Record<string, Value>, All extends Forms = Forms> {
  /** The state of a new agent. */
  state?: State;
  /** Gives `ctx.config` its type: `config: {} as { unit: string }`. Its values come from `agent.json`. */
  config?: Config;
  /** Runs once in the agent's life, before its first `start`. */
  create?(ctx: Context<NoInfer<State>, NoInfer<Config>>): unknown;
  /** Runs whenever the agent comes up from stored state. */
  start?: Handler<NoInfer<State>, NoInfer<Config>, { readonly reason: StartReason }>;
  stop?: Handler<NoInfer<State>, NoInfer<Config>, { readonly reason: StopReason }>;
  /** Runs when the link to the gateway comes up or goes down, and after `start` if it is up then. */
  link?: Handler<NoInfer<State>, NoInfer<Config>, { readonly up: boolean }>;
  /** Runs once on the node that it has moved to, or been made on, after `start` and ahead of its mail. */
  arrive?: Handler<NoInfer<State>, NoInfer<Config>, Arrival>;
  /** Runs where it was, if it could not move or a copy of it could not be made. */
  moveFailed?: Handler<NoInfer<State>, NoInfer<Config>, MoveFailure>;
  /** Runs after another has changed an item under a prefix that `ctx.space.watch` named. */
  spaceChanged?: Handler<NoInfer<State>, NoInfer<Config>, SpaceChange>;
  /** Runs when the agent is removed, after `stop`. */
  dispose?(ctx: Context<NoInfer<State>, NoInfer<Config>>): unknown;
  /** Turns the state of an older version into this one's. Keys that it leaves out take their defaults. */
  upgrade?(old: NoInfer<State> & Record<string, unknown>, info: { readonly from: string }): Partial<NoInfer<State>>;
  /** Handlers for named timers. A timer `'retry:7'` goes to `retry`. */
  timers?: Record<string, Handler<NoInfer<State>, NoInfer<Config>, Tick>>;
  /** Handlers for changes to what the agent may read, by name or by a pattern such as `'door-*'`. */
  inputs?: Record<string, Handler<NoInfer<State>, NoInfer<Config>, Reading>>;
  /** Answers a `request` whose content is `{ action, args }`. The result goes back as `inform`, a throw as `failure`. */
  actions?: Record<string, (ctx: Context<NoInfer<State>, NoInfer<Config>>, args: Args, message: Message) => unknown>;
  /** What the device's user can fill in. Needs the `ui` grant. */
  forms?: All;
  /**
   * Takes a filled-in form. A throw gives it back to the user, with the error's message. Return the id of the report
   * or the `replyWith` of the message that it became, so that the user can follow its delivery and correct it.
   */
  submit?: Handler<NoInfer<State>, NoInfer<Config>, Submission<NoInfer<All>>>;
  /** Handlers for any other message, by performative. */
  on?: { [Name in Performative]?: Handler<NoInfer<State>, NoInfer<Config>, Message> };
}
