import { GATEWAY } from '../../acl/address.ts';
import { laneOf } from '../../acl/message.ts';
import { MidgeError } from '../../base/errors.ts';
import { packBundle } from '../../bundle/transfer.ts';
import { NO_BYTES, toHex } from '../../encoding/bytes.ts';
import type { Orders } from '../../node/manager/orders.ts';
import type { Node } from '../../node/node.ts';
import { Arrivals } from './arrivals.ts';
import { Departures } from './departures.ts';
import { mobilityOrders } from './orders.ts';
import { type MigrationLink, MigrationRecords } from './records.ts';
import { mobilityCalls } from './requests.ts';
import { addResolvers } from './resolver.ts';
import { type Label, labelOf } from './snapshot.ts';
import { type GatewayStep, isStep, type MigrationMetadata, type Sighting, STEP_LANE } from './steps.ts';
import { asVisiting, type VisitorPolicy } from './visitors.ts';

/**
 * A node's side of every move. The gateway decides where an agent runs. The node freezes agents, promises to take
 * them and obeys, and each of those steps is one commit.
 */
export class Mobility {
  readonly records: MigrationRecords;
  readonly departures: Departures;
  readonly orders: Orders;
  readonly #arrivals: Arrivals;

  constructor(
    { services, host, router, manager }: Node,
    public visitors: VisitorPolicy,
  ) {
    const records = new MigrationRecords(services, host);
    const departures = new Departures(records);
    this.records = records;
    this.departures = departures;
    this.orders = mobilityOrders(records, departures);
    this.#arrivals = new Arrivals(records, departures);
    addResolvers(router, records);
    host.extend({
      calls: mobilityCalls((agent, request) => departures.request(agent, request)),
      failureHook: 'moveFailed',
      asVisitor: (app) => asVisiting(app, services.node, host.trust, this.visitors),
    });
    host.events.missing.on((name) => this.#checkIsNotAway(name));
    host.onStatus(({ name, phase }) => phase === 'concluded' && departures.forget(records.addressOf(name)));
    manager.answered.on(
      ({ args: { name } }) => typeof name === 'string' && departures.release(records.addressOf(name)),
    );
    router.addControlHandler((message, from) => {
      if (from !== GATEWAY || !isStep(message)) return false;
      this.hear(message.content as GatewayStep, laneOf(message));
      return true;
    });
  }

  async restore(): Promise<this> {
    await this.records.restore();
    this.departures.restore();
    return this;
  }

  /** Call it before the node boots. No agent departs until then. */
  connect(link: MigrationLink): void {
    this.records.link = link;
  }

  start(): void {
    this.#arrivals.resume();
    this.departures.resume();
    for (const [agent, record] of this.records.frozen)
      if (record.stage === 'departed' && record.owesCodeFor) this.#sendCode(agent, record.owesCodeFor);
  }

  hear(step: GatewayStep, lane: number): void {
    if (step.step === 'offer') this.#arrivals.offer(step);
    else if (step.step === 'code') this.#arrivals.takeCode(step);
    else if (step.step === 'turn-back') this.#arrivals.turnBack(step);
    else if (step.step === 'enter') this.#arrivals.enter(step);
    else if (step.step === 'drop') this.#arrivals.drop(step);
    else if (step.step === 'fetch') this.#sendCode(step.agent, step.epoch);
    else if (step.step === 'census') this.#answerCensus(step);
    // The echo follows all that this node has sent in that lane, including the mail that it has sent back.
    else this.records.link.tell({ ...step, step: 'flushed' }, lane);
  }

  /** For a device that has been removed from the fleet: the gateway counts its visitors as ended. */
  expelVisitors(): void {
    const { hosted, services } = this.records;
    for (const [address, { passport }] of [...hosted])
      if (passport) this.expel(address, `${services.node} has been removed from the fleet`);
  }

  /** Erases an agent without telling the gateway. */
  expel(address: string, reason: string): void {
    const { transfer, services } = this.records;
    this.records.withTransfer(address, async () => {
      const agent = this.records.agentAt(address);
      if (!agent) return;
      await transfer.stop(agent, false);
      services.log.add(agent.name, 'warn', `ended here, since ${reason}.`);
      transfer.erase(agent);
    });
  }

  close(): void {
    this.departures.close();
    this.records.close();
  }

  /** Fails an order that has missed its agent, so that the gateway gives it again where the agent is. */
  #checkIsNotAway(name: string): void {
    const { node } = this.records.services;
    const address = this.records.addressOf(name);
    if (address === name || this.records.isDisplaced(address))
      throw new MidgeError('interrupted', `${address} is on the move, or not on ${node}. Try again.`);
  }

  /** Lists each agent that is here in the course of a journey, for a gateway that does not trust its own record. */
  #answerCensus({ agent, epoch }: { agent: string; epoch: number }): void {
    const { link, hosted, frozen, away } = this.records;
    const sightings: Sighting[] = [];
    const sight = (address: string, label: Label, stage: Sighting['stage'], passport?: MigrationMetadata | null) =>
      sightings.push({ agent: address, label, stage, ...(passport && { passport }) });
    for (const [address, { passport }] of hosted) {
      const deployment = this.records.agentAt(address)?.deployment;
      if (deployment) sight(address, labelOf(deployment), 'alive', passport);
    }
    for (const [address, record] of frozen) {
      const entry = record.stage === 'expected' ? record.entry : undefined;
      const stage = entry ? 'alive' : record.stage === 'offered' ? 'offered' : 'frozen';
      sight(address, labelOf(record.luggage), stage, entry?.passport);
    }
    link.tell({ step: 'census', agent, epoch, sightings, away: away.keys() }, STEP_LANE);
  }

  /** Reading the bundle may take longer than a commit, so the request is stored until it is answered. */
  #sendCode(agent: string, epoch: number): void {
    const { frozen, host, link } = this.records;
    const departed = frozen.get(agent);
    if (departed?.stage !== 'departed') return;
    const owing = { ...departed, owesCodeFor: epoch };
    frozen.set(agent, owing);
    this.records.retry(agent, async () => {
      const bytes = await host.findBundle(toHex(departed.luggage.bundle));
      if (frozen.get(agent) !== owing) return;
      frozen.set(agent, { ...departed, owesCodeFor: undefined });
      link.tell({ step: 'code', agent, epoch, packed: bytes ? packBundle(bytes) : NO_BYTES }, STEP_LANE);
    });
  }
}
