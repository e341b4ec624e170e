import { nodeOf } from '../../../runtime/acl/address.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import type { Cancel } from '../../../runtime/base/clock.ts';
import type { ErrorCode } from '../../../runtime/base/errors.ts';
import { DAY } from '../../../runtime/base/units.ts';
import { labelOf } from '../../../runtime/features/mobility/snapshot.ts';
import { type Departure, isBirth, type NodeStep, SIDE_LANES } from '../../../runtime/features/mobility/steps.ts';
import { noticeTo } from '../../../runtime/host/notices.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { textIn } from '../../../runtime/node/manager/status-report.ts';
import type { LocationRegistry, Move, Traveller } from '../locations/location-registry.ts';
import type { NodeLinks } from './node-links.ts';
import type { Placements } from './placements.ts';
import type { TravelPolicy } from './travel-policy.ts';

type Answer = Exclude<Extract<NodeStep, { epoch: number }>, { step: 'census' }>;

const LONGEST_WAIT = DAY;

/** The first part of each entry in `Move.awaiting`. For a flush, the lane's number follows it. */
const Mark = { source: 's', destination: 'd', landing: 'l', ready: 'ready' } as const;

/**
 * Decides every move. The source has frozen the agent, and the destination keeps it frozen; one commit here then
 * names its place, and only that node is told to let it in. Lanes overtake each other, so before each step that
 * counts on earlier messages, every lane that may still hold one is flushed.
 */
export class Moves {
  readonly #deadlines = new Map<string, Cancel>();
  /** Moves that were read from disk, which may be a backup's. */
  readonly #inherited = new WeakSet<Move>();

  constructor(
    private readonly services: Services,
    private readonly registry: LocationRegistry,
    private readonly policy: TravelPolicy,
    private readonly links: NodeLinks,
    private readonly placements: Placements,
    /** Gives the packed bundle, if the gateway has it. It may turn out to be unreadable. */
    private readonly codeOf: (bundle: Uint8Array) => Promise<Uint8Array> | undefined,
  ) {}

  resume(): void {
    for (const traveller of this.registry.away.values()) {
      this.#watch(traveller);
      if (traveller.move) this.#inherited.add(traveller.move);
      if (traveller.move?.code === 'owed') this.#findCode(traveller, traveller.move);
    }
  }

  /** Whether the agent is on a move that this gateway has seen begin. */
  isUnderWay(address: string): boolean {
    const move = this.registry.away.get(address)?.move;
    return !!move && !this.#inherited.has(move);
  }

  /** @param traveller the agent's record, which says that it is on `from` */
  depart(traveller: Traveller, from: string, departure: Departure): void {
    const { agent, to, cause, timeout, luggage: snapshot } = departure;
    const deadline = this.services.time.now() + timeout;
    const move: Move = { from, to, cause, deadline, stage: 'preparing', awaiting: [] };
    const objection = this.policy.objection(traveller, departure);
    // No rollout installed a copy, so it has no tag.
    traveller.label = { ...labelOf(snapshot), ...(isBirth(cause) && { tag: '' }) };
    traveller.missingUntil = undefined;
    traveller.move = move;
    const epoch = ++traveller.epoch;
    this.registry.save(traveller);
    this.#flush(traveller, Mark.source, from, this.links.unsettledAt(from, departure));
    if (objection) move.failure = objection;
    else if (to !== null) {
      move.awaiting.push(`${Mark.ready} ${to}`);
      this.#watch(traveller);
      const offer = { step: 'offer', agent, epoch, cause, luggage: { ...snapshot, ...traveller.label } } as const;
      if (!this.links.send(to, offer)) this.#abort(traveller, tooLarge('state', to));
    }
    this.#proceed(traveller);
  }

  hear(from: string, answer: Answer): void {
    const traveller = this.registry.away.get(answer.agent);
    const move = traveller?.move;
    if (!move || traveller.epoch !== answer.epoch) return;
    const isOffered = move.stage === 'preparing' && move.awaiting.includes(`${Mark.ready} ${move.to}`);
    if (answer.step === 'flushed') this.#markAnswered(move, `${answer.mark} ${from}`);
    else if (answer.step === 'ready') {
      const lanes = SIDE_LANES.filter((lane) => isOffered && answer.busy.includes(lane));
      if (this.#markAnswered(move, `${Mark.ready} ${from}`)) this.#flush(traveller, Mark.destination, from, lanes);
    } else if (!isOffered || from !== (answer.step === 'code' ? move.from : move.to)) return;
    else if (answer.step === 'code') this.#sendCode(traveller, move, answer.packed);
    else if (answer.step === 'refuse')
      this.#abort(traveller, {
        code: textIn(answer.code) as ErrorCode,
        message: `${from} refused: ${textIn(answer.message)}`,
      });
    else if (!move.code) this.#findCode(traveller, move);
    this.#proceed(traveller);
  }

  /** A device has been removed from the fleet, and will answer nothing more. */
  abandon(node: string): void {
    for (const traveller of [...this.registry.away.values()]) {
      const { move, place } = traveller;
      const isUndecided = move?.stage === 'preparing';
      if (isUndecided && move.to === node)
        this.#abort(traveller, { code: 'not-found', message: `${node} was removed.` });
      if (move) move.awaiting = move.awaiting.filter((mark) => !mark.endsWith(` ${node}`));
      if (place === node && !isUndecided) this.#lose(traveller);
      else this.#proceed(traveller);
    }
  }

  /** Drops a move that was read from a backup, and that no node is making. */
  forget(traveller: Traveller): void {
    this.#stopWatching(traveller);
    traveller.move = null;
  }

  close(): void {
    for (const cancel of this.#deadlines.values()) cancel();
  }

  #proceed(traveller: Traveller): void {
    const { move } = traveller;
    if (!move) return;
    this.registry.save(traveller);
    if (move.awaiting.length > 0) return;
    this.#stopWatching(traveller);
    if (move.stage === 'landing') this.placements.letIn(traveller, move);
    else if (move.stage === 'turning-back') this.#commit(traveller, move, move.from);
    else if (move.failure) this.#turnBack(traveller, move, move.failure);
    else if (move.to === null) this.placements.end(traveller, whyItEnds(traveller, move), move.cause);
    else this.#commit(traveller, move, move.to);
  }

  #commit(traveller: Traveller, move: Move, place: string): void {
    const { address, label } = traveller;
    const { from, to, cause, failure } = move;
    traveller.place = place;
    move.stage = 'landing';
    if (!failure && cause !== 'post') traveller.journey.hops++;
    const outcome = { code: failure?.code ?? null, reason: failure?.message ?? null };
    this.registry.note(traveller, { event: failure ? 'failed' : 'arrived', cause, from, to, ...outcome });
    if (!isBirth(cause)) this.links.noteAgent(from, address, null);
    this.links.noteAgent(place, address, label);
    this.placements.releaseMail(traveller);
    this.#flush(traveller, Mark.landing, place, this.links.busyTowards(place));
    // A new copy's home has not heard of it, and must pass its mail on.
    for (const node of new Set(isBirth(cause) ? [from, nodeOf(address)] : [from]))
      if (node !== place) this.links.send(node, { step: 'drop', agent: address });
    this.#proceed(traveller);
  }

  /** Cancels the offer. The source is told once its lanes are flushed. */
  #abort(traveller: Traveller, failure: Failure): void {
    const move = traveller.move as Move;
    if (move.failure) return;
    move.failure = failure;
    move.awaiting = move.awaiting.filter((mark) => mark.startsWith(Mark.source));
    this.#stopWatching(traveller);
    if (move.to !== null && move.to !== move.from) this.links.send(move.to, { step: 'drop', agent: traveller.address });
  }

  #turnBack(traveller: Traveller, move: Move, failure: Failure): void {
    const { address, parent, epoch } = traveller;
    if (isBirth(move.cause)) {
      const input = { to: move.to, ...failure, copy: address };
      this.placements.end(traveller, failure.message, move.cause);
      if (parent) this.services.post.send(noticeTo(parent, { hook: 'moveFailed', input }));
    } else if (!this.links.has(move.from)) this.#lose(traveller);
    else if (move.cause === 'expiry' && !this.links.has(nodeOf(address)))
      this.placements.end(traveller, 'its journey expired, and its home has left the fleet.', move.cause);
    else {
      move.stage = 'turning-back';
      move.awaiting.push(`${Mark.ready} ${move.from}`);
      this.registry.save(traveller);
      this.links.send(move.from, { step: 'turn-back', agent: address, epoch });
    }
  }

  #lose(traveller: Traveller): void {
    this.placements.end(traveller, `${traveller.place} was removed from the fleet with the agent on it.`, 'loss');
  }

  #flush({ address, epoch, move }: Traveller, role: string, node: string, lanes: readonly number[]): void {
    for (const lane of lanes) {
      move?.awaiting.push(`${role}${lane} ${node}`);
      this.links.send(node, { step: 'flush', agent: address, epoch, mark: `${role}${lane}` }, lane);
    }
  }

  /** @returns whether it was awaited */
  #markAnswered(move: Move, mark: string): boolean {
    const index = move.awaiting.indexOf(mark);
    return index >= 0 && move.awaiting.splice(index, 1).length > 0;
  }

  #findCode(traveller: Traveller, move: Move): void {
    const { address: agent, epoch, label } = traveller;
    const askSource = (): unknown => this.links.send(move.from, { step: 'fetch', agent, epoch });
    move.code = 'owed';
    const packing = label && this.codeOf(label.bundle);
    if (packing) packing.then((packed) => this.hear(move.from, { step: 'code', agent, epoch, packed }), askSource);
    else askSource();
  }

  #sendCode(traveller: Traveller, move: Move, packed: Uint8Array): void {
    const { address, epoch } = traveller;
    const to = move.to as string;
    if (move.code !== 'owed') return;
    move.code = 'sent';
    if (!this.links.send(to, { step: 'code', agent: address, epoch, packed }))
      this.#abort(traveller, tooLarge('code', to));
  }

  /** Only the destination can time out, since a failed move needs the source to take the agent back. */
  #watch(traveller: Traveller): void {
    const { move, address } = traveller;
    if (move?.stage !== 'preparing' || move.failure || move.to === null) return;
    const { clock, time } = this.services;
    const check = (): void => {
      if (time.now() < move.deadline) this.#watch(traveller);
      else if (move.awaiting.some((mark) => !mark.startsWith(Mark.source))) {
        this.#abort(traveller, { code: 'timeout', message: `${move.to} was not ready in time.` });
        this.#proceed(traveller);
      }
    };
    this.#deadlines.set(address, clock.after(Math.min(LONGEST_WAIT, Math.max(0, move.deadline - time.now())), check));
  }

  #stopWatching({ address }: Traveller): void {
    this.#deadlines.get(address)?.();
    this.#deadlines.delete(address);
  }
}

function whyItEnds({ isOrphan, journey }: Traveller, { cause }: Move): string {
  if (isOrphan) return `it was a copy of ${journey.family}, which was removed.`;
  return cause === 'expiry' ? 'its journey expired.' : 'it was disposed of.';
}

const tooLarge = (part: string, node: string): Failure => ({
  code: 'too-large',
  message: `its ${part} is more than ${node} takes.`,
});
