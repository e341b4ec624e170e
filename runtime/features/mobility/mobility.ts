import { GATEWAY, nodeOf } from '../../acl/address.ts';
import type { Parcel } from '../../acl/cbor-form.ts';
import { laneOf } from '../../acl/message.ts';
import { MidgeError } from '../../base/errors.ts';
import { packBundle } from '../../bundle/transfer.ts';
import { NO_BYTES, toHex } from '../../encoding/bytes.ts';
import type { Host } from '../../host/host.ts';
import { sendBack } from '../../host/post.ts';
import type { Services } from '../../host/services.ts';
import { Arrivals } from './arrivals.ts';
import { Departures } from './departures.ts';
import { MigrationRecords, type TravelLink } from './records.ts';
import { sightingsIn } from './sightings.ts';
import { copyFor, type GatewayStep, STEP_LANE } from './steps.ts';

/**
 * A node's side of every move, and of the mail for agents that move. It never decides where an agent lives: it
 * freezes, promises and obeys, and each of those is one commit.
 */
export class Mobility {
  readonly papers: MigrationRecords;
  readonly departures: Departures;
  readonly #arrivals: Arrivals;

  constructor(
    private readonly services: Services,
    private readonly host: Host,
    private readonly link: TravelLink,
  ) {
    this.papers = new MigrationRecords(services, host, link);
    this.departures = new Departures(this.papers);
    this.#arrivals = new Arrivals(this.papers, this.departures);
    host.onStatus(({ name, phase }) => phase === 'concluded' && this.departures.forget(this.papers.addressOf(name)));
  }

  async restore(): Promise<void> {
    await this.papers.restore();
    this.departures.restore();
  }

  /** Once the agents are up. */
  resume(): void {
    this.#arrivals.resume();
    this.departures.resume();
    for (const agent of this.papers.passages.keys()) {
      const passage = this.papers.passages.get(agent);
      if (passage?.stage === 'departed' && passage.owesCodeFor) this.#sendCode(agent, passage.owesCodeFor);
    }
  }

  hear(step: GatewayStep, lane: number): void {
    if (step.step === 'offer') this.#arrivals.offer(step);
    else if (step.step === 'code') this.#arrivals.takeCode(step);
    else if (step.step === 'turn-back') this.#arrivals.turnBack(step);
    else if (step.step === 'enter') this.#arrivals.enter(step);
    else if (step.step === 'drop') this.#arrivals.drop(step);
    else if (step.step === 'fetch') this.#sendCode(step.agent, step.epoch);
    else if (step.step === 'census') this.#answerCensus(step);
    // The echo follows all that this node has sent in that lane, the mail that it has sent back included.
    else this.link.tell({ ...step, step: 'flushed' }, lane);
  }

  /**
   * Sees to those receivers of a message from this node that are not where their address says.
   * @returns the message for the other receivers, if there are any
   */
  divert(parcel: Parcel, sendOutside: (parcel: Parcel) => void): Parcel | undefined {
    const { passages, mail } = this.papers;
    return this.#split(parcel, (address, copy) => {
      if (this.#isVisiting(address)) return this.host.deliver(address, copy);
      if (!passages.has(address)) return sendOutside(copy);
      const refusal = mail.refusal(address, copy, this.services.profile);
      if (!refusal) mail.add(address, 'newer', copy);
      else sendBack(this.services.post, copy.message, address, refusal);
    });
  }

  /** The same for a message from the gateway. */
  receive(parcel: Parcel): Parcel | undefined {
    const { passages, mail } = this.papers;
    const isForOne = parcel.message.receivers.length === 1;
    const first = parcel.message.receivers[0] as string;
    // Only a gateway that was restored sends mail for a visitor that has gone.
    if (
      isForOne &&
      this.services.node !== GATEWAY &&
      nodeOf(first) !== this.services.node &&
      !this.#isDisplaced(first)
    ) {
      this.#giveBack(first, parcel);
      return undefined;
    }
    const take = (address: string, copy: Parcel): void => {
      const stage = passages.get(address)?.stage;
      if (stage === 'departed') this.#giveBack(address, copy);
      else if (stage) mail.add(address, 'older', copy);
      else this.host.deliver(this.papers.nameOf(address), copy);
    };
    // The gateway gives a visitor a copy of its own, so one that is named among others has had the message already.
    return this.#split(
      parcel,
      (address, copy) => (isForOne || nodeOf(address) === this.services.node) && take(address, copy),
    );
  }

  /** Whether the agent is neither here nor anywhere else yet, as far as this node can tell. */
  isFrozen(address: string): boolean {
    return this.papers.passages.has(address);
  }

  /** An order that has missed its agent says so, and the gateway gives it again where the agent is. */
  checkIsNotAway(name: string): void {
    const address = this.papers.addressOf(name);
    if (address === name || this.#isDisplaced(address))
      throw new MidgeError('interrupted', `${address} is on the move, or not on ${this.services.node}. Try again.`);
  }

  /** This device is out of the fleet, so the gateway counts as ended every agent that came here on a journey. */
  expelVisitors(): void {
    const { stays } = this.papers;
    for (const address of stays.keys())
      if (stays.get(address)?.passport) this.expel(address, `${this.services.node} has been removed from the fleet`);
  }

  /** Erases an agent that lives on elsewhere, with no word to the gateway. */
  expel(address: string, reason: string): void {
    const { porter } = this.host;
    this.papers.pass(address, async () => {
      const agent = porter.agents.get(this.papers.nameOf(address));
      if (!agent) return;
      await porter.stop(agent, false);
      this.services.log.add(agent.name, 'warn', `ended here, since ${reason}.`);
      porter.erase(agent);
    });
  }

  close(): void {
    this.departures.close();
    this.papers.close();
  }

  #giveBack(agent: string, { message, bytes }: Parcel): void {
    this.link.tell({ step: 'mail', agent, parcel: bytes }, laneOf(message));
  }

  #split(parcel: Parcel, handle: (address: string, copy: Parcel) => unknown): Parcel | undefined {
    const { receivers } = parcel.message;
    if (!receivers.some(this.#isDisplaced)) return parcel;
    const rest = receivers.filter((address) => !this.#isDisplaced(address));
    for (const address of new Set(receivers.filter(this.#isDisplaced))) handle(address, copyFor(parcel, [address]));
    return rest.length > 0 ? copyFor(parcel, rest) : undefined;
  }

  readonly #isDisplaced = (address: string): boolean => {
    const { passages, away } = this.papers;
    return (
      (passages.size > 0 && passages.has(address)) ||
      (away.size > 0 && away.has(address)) ||
      this.#isVisiting(address) ||
      (this.link.isAbroad?.(address) ?? false)
    );
  };

  #isVisiting(address: string): boolean {
    const { stays } = this.papers;
    return stays.size > 0 && stays.has(address) && nodeOf(address) !== this.services.node;
  }

  #answerCensus({ agent, epoch }: { agent: string; epoch: number }): void {
    const { papers } = this;
    this.link.tell(
      { step: 'census', agent, epoch, sightings: sightingsIn(papers), away: papers.away.keys() },
      STEP_LANE,
    );
  }

  /** Reading the bundle may take longer than a commit, so the debt is stored. */
  #sendCode(agent: string, epoch: number): void {
    const { passages } = this.papers;
    const departed = passages.get(agent);
    if (departed?.stage !== 'departed') return;
    const owing = { ...departed, owesCodeFor: epoch };
    passages.set(agent, owing);
    this.papers.retry(agent, async () => {
      const bytes = await this.host.findBundle(toHex(departed.luggage.bundle));
      if (passages.get(agent) !== owing) return;
      passages.set(agent, { ...departed, owesCodeFor: undefined });
      this.link.tell({ step: 'code', agent, epoch, packed: bytes ? packBundle(bytes) : NO_BYTES }, STEP_LANE);
    });
  }
}
