import { GATEWAY, GATEWAY_MANAGER, MANAGER, nameOf, nodeOf, OPERATOR } from '../acl/address.ts';
import type { Parcel } from '../acl/cbor-form.ts';
import { laneOf, type Message } from '../acl/message.ts';
import { isComplaint } from '../acl/replies.ts';
import type { Profile } from '../base/profiles.ts';
import { trusting } from '../bundle/trust-list.ts';
import { viewOf } from '../encoding/bytes.ts';
import type { Drivers } from '../features/io/drivers.ts';
import { Mobility } from '../features/mobility/mobility.ts';
import type { TravelLink } from '../features/mobility/records.ts';
import { type GatewayStep, isStep } from '../features/mobility/steps.ts';
import type { VisitorPolicy } from '../features/mobility/visitors.ts';
import { Host } from '../host/host.ts';
import { LogBuffer, type LogLine } from '../host/log-buffer.ts';
import type { Post } from '../host/post.ts';
import type { Services } from '../host/services.ts';
import { NodeTime } from '../host/time.ts';
import { describeLosses } from '../store/damage.ts';
import { Journal } from '../store/journal.ts';
import { DeadLetters } from './dead-letters.ts';
import { Deliveries } from './deliveries.ts';
import { Idempotency } from './idempotency.ts';
import type { Machine } from './machine.ts';
import { Manager } from './manager.ts';
import { OperatorEndpoint } from './operator-endpoint.ts';
import { reportRepair } from './repair-report.ts';
import { Troubles } from './troubles.ts';

export interface NodeOptions {
  readonly name: string;
  readonly profile: Profile;
  /** The key that the node has pinned. */
  readonly rootKey: Uint8Array;
  readonly trustsOwnClock: boolean;
  readonly drivers?: Drivers;
  /** Takes messages that have a receiver on another node. */
  readonly outside: Post;
  readonly travel: TravelLink;
  readonly visitors?: VisitorPolicy;
  /** Takes a question about the fleet from an agent that travels. Says whether the message was one. */
  onQuestion?(message: Message): boolean;
  onLog(line: LogLine): void;
  /** Sees each message that is sent on the node or comes to it. */
  onMessage?(parcel: Parcel): void;
  /** Sees each reply that comes for the node's operators or for its manager. */
  onAnswer?(message: Message, to: string): void;
}

const DISK = 'disk';

/** What a device and a gateway both are: agents, a manager for them, a desk for operators, and the post between. */
export class Node {
  /** Differs for each boot. */
  readonly run: number;
  readonly operator: OperatorEndpoint;
  readonly deliveries: Deliveries;
  readonly idempotency: Idempotency;
  readonly troubles: Troubles;
  /** Names that the node's own code answers to, such as a gateway's `df`. */
  readonly residents = new Map<string, (message: Message) => void>();
  readonly border: Mobility;
  readonly #manager: Manager;

  static async open(machine: Machine, journal: Journal, options: NodeOptions): Promise<Node> {
    const { name, profile, rootKey, drivers, visitors, outside } = options;
    const time = new NodeTime(machine.clock, options.trustsOwnClock, name === GATEWAY);
    const log = new LogBuffer(time);
    log.listen(options.onLog);
    const sendOutside = (parcel: Parcel): void => {
      node.deliveries.sent(parcel.message, time.now());
      outside.send(parcel);
    };
    const post: Post = {
      backlog: (sender) => outside.backlog(sender),
      deadLetter: (...letter) => deadLetters.add(...letter),
      send(whole) {
        const parcel = node.border.divert(whole, sendOutside);
        if (!parcel) return;
        node.#handOut(parcel);
        if (parcel.message.receivers.some((receiver) => nodeOf(receiver) !== name)) sendOutside(parcel);
      },
    };
    const services: Services = {
      ...machine,
      node: name,
      profile,
      trust: trusting(rootKey),
      time,
      journal,
      post,
      log,
      drivers,
      visitors,
      checkIsNotAway: (agent) => node.border.checkIsNotAway(agent),
      onWish: (agent, wish) => node.border.departures.onWish(agent, wish),
    };
    const deadLetters = new DeadLetters(services);
    const node: Node = new Node(services, await Host.open(services), options);
    machine.store.onDamage = (key) =>
      node.troubles.set(
        'damage',
        `its disk may be failing: stored data has gone bad (${describeLosses([key])}). Restart Midge to repair it.`,
      );
    await node.operator.inbox.restore();
    await node.deliveries.restore();
    await node.idempotency.restore();
    await node.border.restore();
    await node.#manager.restore();
    return node;
  }

  private constructor(
    readonly services: Services,
    readonly host: Host,
    private readonly events: Pick<NodeOptions, 'onMessage' | 'onAnswer' | 'onQuestion' | 'travel'>,
  ) {
    this.run = viewOf(services.randomBytes(4)).getUint32(0);
    this.operator = new OperatorEndpoint(services);
    this.deliveries = new Deliveries(services.journal, services.node);
    this.idempotency = new Idempotency(services);
    this.troubles = new Troubles(services.clock);
    if (services.journal.trouble) this.troubles.set(DISK, services.journal.trouble.message);
    this.border = new Mobility(services, host, events.travel);
    this.#manager = new Manager(services, host, this.border);
  }

  async boot(): Promise<void> {
    this.troubles.boot();
    await reportRepair(this.services);
    await this.host.boot();
    this.border.resume();
    this.#manager.begin();
  }

  /** Takes a message that has come from another node. */
  deliver(whole: Parcel): void {
    const { message } = whole;
    if (isStep(message) && message.sender === GATEWAY_MANAGER && message.inReplyTo === undefined) {
      this.border.hear(message.content as GatewayStep, laneOf(message));
      return;
    }
    const parcel = this.border.receive(whole);
    if (parcel) this.#handOut(parcel);
  }

  /** Hands a message to each of its receivers whose home is this node. */
  #handOut(parcel: Parcel): void {
    const { receivers, inReplyTo } = parcel.message;
    const isReply = inReplyTo !== undefined;
    this.events.onMessage?.(parcel);
    this.deliveries.received(parcel.message);
    for (const [index, receiver] of receivers.entries()) {
      if (nodeOf(receiver) !== this.services.node || receivers.indexOf(receiver) < index) continue;
      const name = nameOf(receiver);
      if (isReply && (name === OPERATOR || name === MANAGER)) this.events.onAnswer?.(parcel.message, name);
      if (isReply && name === OPERATOR) this.idempotency.hear(parcel);
      if (name === OPERATOR) this.operator.receive(parcel);
      else if (this.residents.has(name)) this.residents.get(name)?.(parcel.message);
      else if (name !== MANAGER) this.host.deliver(name, parcel);
      else if (!isReply) this.#order(parcel);
    }
  }

  #order(parcel: Parcel): void {
    // What a manager sends with no id, such as a confirmation, calls for nothing more if it cannot arrive.
    if (!isComplaint(parcel.message) && !this.events.onQuestion?.(parcel.message)) this.#manager.receive(parcel);
  }

  /** Whether a receiver here has a full mailbox only because a backlog is coming in faster than it can be handled. */
  mustWait({ message, bytes }: Parcel): boolean {
    return message.receivers.some((receiver) =>
      this.host.isCatchingUp(this.border.papers.nameOf(receiver), bytes.length),
    );
  }

  /** Logs something about the node itself. */
  notice(text: string, level: LogLine['level'] = 'warn'): void {
    this.services.log.add(MANAGER, level, text);
  }

  async close(): Promise<void> {
    await this.#manager.close();
    await this.host.close();
    this.border.close();
    this.troubles.close();
  }
}

/** Opens a node's journal, and tells the node, once there is one, when its disk fails or recovers. */
export function openJournal(machine: Machine, partition: string, node: () => Node | undefined): Promise<Journal> {
  return Journal.open(machine.store, partition, machine.clock, {
    onTrouble(trouble) {
      if (trouble) {
        node()?.host.releaseOutputs('the disk takes no writes, so no agent can act');
        node()?.notice(`${trouble.message} No new work is taken until then.`, 'error');
        node()?.troubles.set(DISK, trouble.message);
      } else {
        node()?.notice('storage works again.', 'info');
        node()?.troubles.clear(DISK);
      }
    },
  });
}
