import type { Performative, Priority, Message as WireMessage } from '../acl/message.ts';
import type { Service } from '../bundle/services.ts';
import type { Value } from '../encoding/value.ts';

export type { Performative, Priority, Service, Value };

export type Severity = 'low' | 'medium' | 'high' | 'critical';

/** Decimal degrees on WGS 84. */
export type Position = { readonly lat: number; readonly lon: number };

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

/** The kernel's part of `ctx`. runtime/authoring/types.ts adds the features' parts. */
export interface KernelContext<State = unknown, Config = Record<string, Value>> {
  /** Durable. It holds JSON values and `Uint8Array`, and is saved with each turn. */
  state: State;
  /** The agent's address, `name@node`. */
  readonly self: string;
  /** `config` from `agent.json`, with the deployment's overrides. */
  readonly config: Readonly<Config>;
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

type Handler<Ctx, Input> = (ctx: Ctx, input: Input) => unknown;

// biome-ignore lint/suspicious/noExplicitAny: an action may give its arguments any type, or none
type Args = any;

/** The kernel's part of an agent's definition. */
export interface KernelAgent<State, Config, Ctx> {
  /** The state of a new agent. */
  state?: State;
  /** Gives `ctx.config` its type: `config: {} as { unit: string }`. Its values come from `agent.json`. */
  config?: Config;
  /** Runs once in the agent's life, before its first `start`. */
  create?(ctx: Ctx): unknown;
  /** Runs whenever the agent comes up from stored state. */
  start?: Handler<Ctx, { readonly reason: StartReason }>;
  stop?: Handler<Ctx, { readonly reason: StopReason }>;
  /** Runs when the link to the gateway comes up or goes down, and after `start` if it is up then. */
  link?: Handler<Ctx, { readonly up: boolean }>;
  /** Runs when the agent is removed, after `stop`. */
  dispose?(ctx: Ctx): unknown;
  /** Turns the state of an older version into this one's. Keys that it leaves out take their defaults. */
  upgrade?(old: NoInfer<State> & Record<string, unknown>, info: { readonly from: string }): Partial<NoInfer<State>>;
  /** Handlers for named timers. A timer `'retry:7'` goes to `retry`. */
  timers?: Record<string, Handler<Ctx, Tick>>;
  /** Answers a `request` whose content is `{ action, args }`. The result goes back as `inform`, a throw as `failure`. */
  actions?: Record<string, (ctx: Ctx, args: Args, message: Message) => unknown>;
  /** Handlers for any other message, by performative. */
  on?: { [Name in Performative]?: Handler<Ctx, Message> };
}
