import { nodeOf } from '../../../runtime/acl/address.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import type { HeldMail } from '../../../runtime/features/mobility/held-mail.ts';
import { type Entry, isBirth } from '../../../runtime/features/mobility/steps.ts';
import { sendBack } from '../../../runtime/host/post.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Deployer } from '../deploy/deployer.ts';
import type { LocationRegistry, LogEntry, Move, Traveller } from '../locations/location-registry.ts';
import type { NodeLinks } from './node-links.ts';

/** An agent that could not go home at its expiry stays stopped, and tries again after this long. */
const RETRY_GOING_HOME = 600_000;

/** Carries out a decision that an agent is to run on a node, or to end. */
export class Placements {
  /** An agent has come to rest, or ended. */
  readonly settled = new Emitter<[address: string]>();
  /** Rings once that is on disk. */
  readonly news: Signal;
  /** An entry for each operator who is waiting to give an order about an agent. */
  readonly waitingOrders = new Set<{ readonly address: string }>();

  constructor(
    private readonly node: Node,
    private readonly registry: LocationRegistry,
    private readonly deployer: Deployer,
    private readonly links: NodeLinks,
    private readonly mail: HeldMail,
  ) {
    this.news = new Signal(node.services.clock);
  }

  releaseMail({ address, place }: Traveller): void {
    for (const parcel of this.mail.take(address)) this.links.post(place, parcel);
  }

  letIn(traveller: Traveller, move: Move): void {
    traveller.move = null;
    this.registry.save(traveller);
    this.sendEntry(traveller, move);
    this.settle(traveller, move.cause);
  }

  /** Tells the node where an agent is frozen to run it. */
  sendEntry(
    { address, isCopy, isOrphan, place, journey }: Traveller,
    { from, to, cause, failure }: Omit<Entry, 'passport'>,
  ): void {
    const isOverdue = failure && cause === 'expiry';
    const expiresAt = isOverdue ? this.node.services.time.now() + RETRY_GOING_HOME : journey.expiresAt;
    const metadata =
      isCopy || place !== nodeOf(address) ? { expiresAt, isCopy, ...(isOverdue && { isOverdue: true }) } : null;
    const isAwaited = [...this.waitingOrders].some((order) => order.address === address);
    const lingers = isOrphan || isAwaited || this.deployer.reconciler.owesOrderTo(address);
    const entry: Entry = {
      from,
      to,
      cause,
      passport: metadata,
      ...(failure && { failure }),
      ...(lingers && { lingers }),
    };
    this.links.send(place, { step: 'enter', agent: address, entry });
  }

  end(traveller: Traveller, reason: string, cause: LogEntry['cause']): void {
    const { address, place, move } = traveller;
    const { post, time } = this.node.services;
    traveller.move = null;
    traveller.ended = { time: time.now(), reason };
    const code = move?.failure?.code ?? null;
    this.registry.note(traveller, { event: 'ended', cause, from: place, to: move?.to ?? null, code, reason });
    this.links.noteAgent(place, address, null);
    const failure: Failure = { code: 'not-found', message: `${address} has ended: ${reason}` };
    for (const { message } of this.mail.take(address))
      if (message.sender !== address) sendBack(post, message, address, failure);
    for (const node of new Set([place, nodeOf(address)]))
      this.links.send(node, { step: 'drop', agent: address, hasEnded: true });
    this.settle(traveller, cause);
  }

  /**
   * Ends the copies of agents that an operator has removed. An agent that ends itself leaves its copies running.
   * @param isRemoved is asked of the address that each copy descends from
   */
  endCopies(isRemoved: (family: string) => boolean): void {
    for (const copy of [...this.registry.away.values()]) {
      const { family } = copy.journey;
      if (copy.parent === null || copy.isOrphan || !isRemoved(family)) continue;
      copy.isOrphan = true;
      this.registry.save(copy);
      this.node.notice(`ending ${copy.address} on ${copy.place}, since it is a copy of ${family}.`, 'info');
      this.#removeIfOrphan(copy);
    }
  }

  /** An agent that was lost with its node is installed afresh. One that ended in any other way stays gone. */
  settle(traveller: Traveller, cause: LogEntry['cause']): void {
    const { address, ended, label } = traveller;
    this.#removeIfOrphan(traveller);
    const isLost = cause === 'loss' || cause === 'restore';
    if (ended && !isLost && !isBirth(cause)) this.deployer.retire(address, label?.tag);
    this.deployer.reconciler.follow(address, isLost);
    this.settled.emit(address);
    this.node.services.journal.afterCommit(() => this.news.notify());
  }

  /** The order would miss a copy that is on the move, so it is given wherever that comes to rest. */
  #removeIfOrphan({ address, place, isOrphan, move, ended }: Traveller): void {
    if (isOrphan && !move && !ended) this.links.order(place, 'remove', address);
  }
}
