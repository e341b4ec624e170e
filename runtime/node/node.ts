import { GATEWAY, MANAGER, nameOn, OPERATOR } from '../acl/address.ts';
import type { Parcel } from '../acl/cbor-form.ts';
import type { MidgeError } from '../base/errors.ts';
import type { Profile } from '../base/profiles.ts';
import { trusting } from '../bundle/trust-list.ts';
import { viewOf } from '../encoding/bytes.ts';
import { Host } from '../host/host.ts';
import { LogBuffer, type LogLine } from '../host/log-buffer.ts';
import type { Services } from '../host/services.ts';
import { NodeTime } from '../host/time.ts';
import { Router } from '../router/router.ts';
import { describeLosses } from '../store/damage.ts';
import type { Journal } from '../store/journal.ts';
import { Idempotency } from './api/idempotency.ts';
import { DeadLetters } from './delivery/dead-letters.ts';
import { Deliveries } from './delivery/deliveries.ts';
import { type Feature, Features, guestsOf } from './feature.ts';
import { raiseAlert } from './health/alert.ts';
import { Troubles } from './health/troubles.ts';
import type { Machine } from './machine.ts';
import { Manager } from './manager/manager.ts';
import { kernelOrders } from './manager/orders.ts';
import { OperatorEndpoint } from './operator/endpoint.ts';

export interface NodeOptions {
  readonly name: string;
  readonly profile: Profile;
  /** The key that the node has pinned. */
  readonly rootKey: Uint8Array;
  readonly trustsOwnClock: boolean;
  /** In the order in which they open. */
  readonly features: readonly Feature<Node>[];
  onLog(line: LogLine): void;
}

const DISK = 'disk';
const LONGEST_ALERT = 1000;

/** What a device and a gateway both are: a host of agents, a router, the services `ops` and `node`, and features. */
export class Node {
  readonly features = new Features<Node>();
  /** Differs for each boot. */
  readonly run: number;
  readonly operator: OperatorEndpoint;
  readonly manager: Manager;
  readonly deliveries: Deliveries;
  readonly idempotency: Idempotency;
  readonly troubles: Troubles;

  /** Reads what is stored. No agent runs until `boot`. */
  static async open(machine: Machine, journal: Journal, options: NodeOptions): Promise<Node> {
    const { name, profile, rootKey, features } = options;
    const time = new NodeTime(machine.clock, options.trustsOwnClock, name === GATEWAY);
    const log = new LogBuffer(time);
    log.added.on(options.onLog);
    const router = new Router(name);
    const services: Services = {
      ...machine,
      node: name,
      profile,
      trust: trusting(rootKey),
      time,
      journal,
      post: router,
      log,
      guests: guestsOf(features),
    };
    const node = new Node(services, router, await Host.open(services));
    machine.store.damaged?.on((key) => node.#onDamage(key));
    for (const part of [node.operator.inbox, node.deliveries, node.idempotency, node.manager]) await part.restore();
    await node.features.open(node, features);
    for (const { orders = {} } of node.features.all) node.manager.addOrders(orders);
    return node;
  }

  private constructor(
    readonly services: Services,
    readonly router: Router,
    readonly host: Host,
  ) {
    const { journal, time } = services;
    this.run = viewOf(services.randomBytes(4)).getUint32(0);
    this.operator = new OperatorEndpoint(services);
    this.manager = new Manager(services);
    this.manager.addOrders(kernelOrders(host, services.profile));
    this.deliveries = new Deliveries(journal, services.node);
    this.idempotency = new Idempotency(services);
    this.troubles = new Troubles(services.clock);
    if (journal.trouble) this.troubles.set(DISK, journal.trouble.message);
    journal.troubleChanged.on((trouble) => this.#onDiskTrouble(trouble));

    const deadLetters = new DeadLetters(services);
    router.agents = host;
    router.services.set(OPERATOR, (parcel) => this.operator.receive(parcel));
    router.services.set(MANAGER, (parcel) => this.manager.receive(parcel));
    router.addHandler(OPERATOR, (parcel) => {
      if (parcel.message.inReplyTo !== undefined) this.idempotency.hear(parcel);
      return false;
    });
    router.undeliverable.on((message, receiver, why) => deadLetters.add(message, receiver, why));
    router.routed.on(({ message }, progress) => {
      if (progress === 'here') this.deliveries.received(message);
      else if (progress === 'leaving') this.deliveries.sent(message, time.now());
    });
  }

  async boot(): Promise<void> {
    this.troubles.boot();
    this.#reportRepair();
    await this.host.boot();
    await this.features.start();
    this.manager.begin();
  }

  /** Whether a receiver here has a full mailbox only because a backlog is coming in faster than it can be handled. */
  mustWait({ message, bytes }: Parcel): boolean {
    const { node } = this.services;
    return message.receivers.some((receiver) => this.host.isCatchingUp(nameOn(node, receiver), bytes.length));
  }

  /** Logs something about the node itself. */
  notice(text: string, level: LogLine['level'] = 'warn'): void {
    this.services.log.add(MANAGER, level, text);
  }

  async close(): Promise<void> {
    await this.manager.close();
    await this.host.close();
    await this.features.close();
    this.troubles.close();
  }

  /** Raises an alert if the store had to be repaired when it was opened. */
  #reportRepair(): void {
    const { node, journal } = this.services;
    const { losses } = journal;
    if (!losses) return;
    const outcome = losses.length > 0 ? `Lost: ${describeLosses(losses)}.` : 'Nothing was lost.';
    const text = `the stored data of ${node} was damaged, so its disk may be failing. ${outcome}`.slice(
      0,
      LONGEST_ALERT,
    );
    this.notice(text, 'error');
    raiseAlert(this.services, text, losses.length > 0 ? 'critical' : 'high');
    journal.forgetLosses();
  }

  #onDiskTrouble(trouble: MidgeError | undefined): void {
    if (trouble) {
      this.notice(`${trouble.message} No new work is taken until then.`, 'error');
      this.troubles.set(DISK, trouble.message);
    } else {
      this.notice('storage works again.', 'info');
      this.troubles.clear(DISK);
    }
  }

  #onDamage(key: string): void {
    const text = `its disk may be failing: stored data has gone bad (${describeLosses([key])}). Restart Midge to repair it.`;
    this.troubles.set('damage', text);
  }
}
