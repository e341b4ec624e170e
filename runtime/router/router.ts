import { addressOf, MANAGER, nameOf, nodeOf } from '../acl/address.ts';
import { copyFor, type Parcel } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import type { Failure } from '../acl/replies.ts';
import { Emitter } from '../base/emitter.ts';
import { quote } from '../base/errors.ts';
import { type Post, sendBack } from '../host/post.ts';

/** Takes a message into the journal's current commit. To refuse it, it sends a `failure` back. */
export type Endpoint = (parcel: Parcel) => void;

/** Sees a message before its endpoint does. Returns true if it has taken the message. */
export type Handler = (parcel: Parcel) => boolean;

/** Like a `Handler`, for a message to this node's manager from that of `from`, at the other end of a link. */
export type ControlHandler = (message: Message, from: string) => boolean;

/**
 * Gives the endpoint for a receiver that is not where its address says, such as an agent that has moved. That endpoint
 * gets a copy which names this receiver alone. It is asked about every receiver of every message, so it must be quick.
 * @param from the node that the message has come from
 */
export type Resolver = (address: string, message: Message, from: string) => Endpoint | undefined;

/** When a resolver is asked: as a message is sent here, delivered here, or passed on to other nodes. */
export type Phase = 'send' | 'deliver' | 'forward';

/**
 * `here`: it was sent on this node or has come to it, and its receivers here are about to get it. `leaving`: it was
 * sent here, and goes to another node. `redirected`: resolvers have passed all of it on, so it will not be `here`.
 */
export type Progress = 'here' | 'leaving' | 'redirected';

/** A device's one way to every other node. */
export interface Uplink {
  send: Endpoint;
  /** The bytes that wait to leave: those of one sender, or all. */
  backlog(sender?: string): number;
}

/**
 * Decides where each message goes, on a device and on a gateway. It is synchronous, and stores nothing.
 *
 *     send:     resolvers (send)    → receivers here      → resolvers (forward) → uplink, or other nodes
 *     receive:  control handlers    → resolvers (forward) → resolvers (deliver) → receivers here → other nodes
 *
 * A receiver here is a service, after its handlers, or else an agent.
 */
export class Router implements Post {
  /** Names on this node that Midge's own code answers to, such as `ops`, `node` and `df`. */
  readonly services = new Map<string, Endpoint>();
  /** Takes the messages for every other name on this node. */
  agents: { deliver(name: string, parcel: Parcel): void } | undefined;
  /** On a gateway: the queue of each device and of each foreign platform, by node name. */
  readonly nodes = new Map<string, Endpoint>();
  /** On a device: takes all that leaves, in the place of `nodes`. */
  uplink: Uplink | undefined;

  readonly routed = new Emitter<[parcel: Parcel, progress: Progress]>();
  /** A `failure` or `not-understood` cannot reach its receiver, and must not be answered with another. */
  readonly undeliverable = new Emitter<[message: Message, receiver: string, why: Failure]>();

  readonly #handlers = new Map<string, Handler[]>();
  readonly #controlHandlers: ControlHandler[] = [];
  readonly #resolvers: Record<Phase, Resolver[]> = { send: [], deliver: [], forward: [] };
  readonly #manager: string;

  constructor(readonly node: string) {
    this.#manager = addressOf(MANAGER, node);
  }

  /** A service's handlers run in the order in which they were added. */
  addHandler(service: string, handler: Handler): void {
    this.#handlers.set(service, [...(this.#handlers.get(service) ?? []), handler]);
  }

  /** A message that one of these takes, such as a status report, is not routed, and `routed` does not tell of it. */
  addControlHandler(handler: ControlHandler): void {
    this.#controlHandlers.push(handler);
  }

  /** If two resolvers answer for an address, the first has it. */
  addResolver(phase: Phase, resolver: Resolver): void {
    this.#resolvers[phase].push(resolver);
  }

  /** Routes a message that was sent on this node. */
  send(whole: Parcel): void {
    const parcel = this.#resolve('send', whole, this.node);
    if (!parcel) return;
    this.#deliverHere(parcel);
    if (this.#hasReceiverBeyond(parcel, this.node)) this.sendOut(parcel);
  }

  /** Routes a message that has come from the node `from`. The caller has checked that its sender may be there. */
  receive(whole: Parcel, from: string): void {
    if (this.#takeControl(whole.message, from)) return;
    const parcel = this.#redirect(whole, from);
    if (!parcel) return;
    this.deliver(parcel, from);
    // `from` has seen to its own receivers. If it names one of them alone, it took that agent to be away.
    if (!this.uplink) this.#forward(parcel, whole.message.receivers.length === 1 ? undefined : from);
  }

  /** Gives a message from elsewhere to its receivers on this node, and passes nothing on. */
  deliver(whole: Parcel, from = this.node): void {
    const parcel = this.#resolve('deliver', whole, from);
    if (parcel) this.#deliverHere(parcel);
  }

  /** Passes a message that was sent on this node to the other nodes, and gives it to nobody here. */
  sendOut(whole: Parcel): void {
    this.routed.emit(whole, 'leaving');
    const parcel = this.#redirect(whole, this.node);
    if (!parcel) return;
    if (this.uplink) this.uplink.send(parcel);
    else this.#forward(parcel, undefined);
  }

  /** A gateway has none, since each of its queues has a quota of its own. */
  backlog(sender?: string): number {
    return this.uplink?.backlog(sender) ?? 0;
  }

  deadLetter(message: Message, receiver: string, why: Failure): void {
    this.undeliverable.emit(message, receiver, why);
  }

  #takeControl(message: Message, from: string): boolean {
    const { inReplyTo, receivers, sender } = message;
    if (inReplyTo !== undefined || receivers[0] !== this.#manager || sender !== addressOf(MANAGER, from)) return false;
    for (const handler of this.#controlHandlers) if (handler(message, from)) return true;
    return false;
  }

  /** Sends each receiver that a resolver answers for its own copy. Returns the message for the others, if any. */
  #resolve(phase: Phase, parcel: Parcel, from: string): Parcel | undefined {
    const { message } = parcel;
    let resolved: Map<string, Endpoint> | undefined;
    for (const resolver of this.#resolvers[phase]) {
      for (const address of message.receivers) {
        const endpoint = resolved?.has(address) ? undefined : resolver(address, message, from);
        if (endpoint) resolved = (resolved ?? new Map()).set(address, endpoint);
      }
    }
    return resolved ? split(parcel, resolved) : parcel;
  }

  /** Runs the `forward` resolvers. What is left is dropped if `from` has already seen to all of it. */
  #redirect(whole: Parcel, from: string): Parcel | undefined {
    const rest = this.#resolve('forward', whole, from);
    if (rest === whole || (rest && this.#hasReceiverBeyond(rest, from))) return rest;
    this.routed.emit(whole, 'redirected');
    return undefined;
  }

  #deliverHere(parcel: Parcel): void {
    const { receivers } = parcel.message;
    this.routed.emit(parcel, 'here');
    for (let index = 0; index < receivers.length; index++) {
      const receiver = receivers[index] as string;
      if (nodeOf(receiver) !== this.node || receivers.indexOf(receiver) < index) continue;
      const name = nameOf(receiver);
      const service = this.services.get(name);
      if (!service) this.agents?.deliver(name, parcel);
      else if (!this.#handle(name, parcel)) service(parcel);
    }
  }

  #handle(service: string, parcel: Parcel): boolean {
    const handlers = this.#handlers.get(service);
    if (handlers) for (const handler of handlers) if (handler(parcel)) return true;
    return false;
  }

  /** Each node gets the whole message once, however many of its receivers are there. */
  #forward(parcel: Parcel, except: string | undefined): void {
    for (const node of new Set(parcel.message.receivers.map(nodeOf))) {
      if (node === this.node || node === except) continue;
      const endpoint = this.nodes.get(node);
      if (endpoint) endpoint(parcel);
      else returnToSender(this, parcel.message, node, noSuchDevice(node));
    }
  }

  #hasReceiverBeyond({ message }: Parcel, node: string): boolean {
    for (const receiver of message.receivers) if (nodeOf(receiver) !== node) return true;
    return false;
  }
}

const noSuchDevice = (node: string): Failure => ({ code: 'not-found', message: `there is no device ${quote(node)}.` });

function split(parcel: Parcel, resolved: ReadonlyMap<string, Endpoint>): Parcel | undefined {
  for (const [address, endpoint] of resolved) endpoint(copyFor(parcel, [address]));
  const rest = parcel.message.receivers.filter((address) => !resolved.has(address));
  return rest.length > 0 ? copyFor(parcel, rest) : undefined;
}

/** The node at the other end of a link, or a test of which nodes are reached over it. */
export type Behind = string | ((node: string) => boolean);

/** Tells a message's sender that it will not reach its receivers behind one link. */
export function returnToSender(post: Post, message: Message, behind: Behind, failure: Failure): void {
  const isBehind = typeof behind === 'string' ? (node: string) => node === behind : behind;
  for (const receiver of new Set(message.receivers)) {
    // An agent that is away from home is the only receiver of its copy, wherever that waits.
    if (message.receivers.length === 1 || isBehind(nodeOf(receiver))) sendBack(post, message, receiver, failure);
  }
}
