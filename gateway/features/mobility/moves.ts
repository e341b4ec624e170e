import { nodeOf } from '../../../runtime/acl/address.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import type { Cancel } from '../../../runtime/base/clock.ts';
import type { ErrorCode } from '../../../runtime/base/errors.ts';
import { DAY } from '../../../runtime/base/units.ts';
import { DEFAULT_LIMITS } from '../../../runtime/bundle/travel-limits.ts';
import type { HeldMail } from '../../../runtime/features/mobility/held-mail.ts';
import { labelOf } from '../../../runtime/features/mobility/snapshot.ts';
import {
  type Departure,
  type Entry,
  isBirth,
  type NodeStep,
  SIDE_LANES,
  type Sighting,
} from '../../../runtime/features/mobility/steps.ts';
import { noticeTo } from '../../../runtime/host/notices.ts';
import { sendBack } from '../../../runtime/host/post.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { textIn } from '../../../runtime/node/manager/status-report.ts';
import type { LocationRegistry, LogEntry, Move, Traveller } from '../locations/location-registry.ts';
import type { Journeys } from './journeys.ts';
import type { Ports } from './ports.ts';

export interface MoveEvents {
  /** The packed bundle, if the gateway has it. It may turn out to be unreadable. */
  codeOf(bundle: Uint8Array): Promise<Uint8Array> | undefined;
  /** Whether an order is to follow the agent to where it is landing. */
  isOrderOwed(traveller: Traveller): boolean;
  /** It was alive on a device that has been removed. This comes just before it ends. */
  onCutOff(traveller: Traveller): void;
  /** It has come to rest, or ended. */
  onSettled(traveller: Traveller, cause: LogEntry['cause']): void;
}

export type Answer = Exclude<Extract<NodeStep, { epoch: number }>, { step: 'census' }>;

/** An agent that could not go home at its expiry stays stopped, and tries again after this long. */
const RETRY_GOING_HOME = 600_000;
const LONGEST_WAIT = DAY;

const RESTORED: Failure = { code: 'interrupted', message: 'the gateway was restored from a backup during the move.' };

/** Each answer that a move awaits begins with one of these, and a flush's goes on with its lane. */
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
    private readonly register: LocationRegistry,
    private readonly journeys: Journeys,
    private readonly ports: Ports,
    private readonly mail: HeldMail,
    private readonly events: MoveEvents,
  ) {}

  resume(): void {
    for (const traveller of this.register.away.values()) {
      this.#watch(traveller);
      if (traveller.move) this.#inherited.add(traveller.move);
      if (traveller.move?.code === 'owed') this.#findCode(traveller, traveller.move);
    }
  }

  /** Whether the agent is on a move that this gateway has seen begin. */
  isUnderWay(address: string): boolean {
    const move = this.register.away.get(address)?.move;
    return !!move && !this.#inherited.has(move);
  }

  depart(from: string, departure: Departure): void {
    const { agent, to, cause, timeout, luggage } = departure;
    const traveller = this.journeys.recordFor(from, departure);
    if (!traveller) {
      this.#sendBackUnknown(from, departure);
      return;
    }
    const move: Move = {
      from,
      to,
      cause,
      deadline: this.services.time.now() + timeout,
      stage: 'preparing',
      awaiting: [],
    };
    const objection = this.journeys.objection(traveller, departure);
    // A copy was put in place by no rollout.
    traveller.label = { ...labelOf(luggage), ...(isBirth(cause) && { tag: '' }) };
    traveller.missingUntil = undefined;
    traveller.move = move;
    const epoch = ++traveller.epoch;
    this.register.save(traveller);
    this.#flush(traveller, Mark.source, from, this.ports.unsettledAt(from, departure));
    if (objection) move.failure = objection;
    else if (to !== null) {
      move.awaiting.push(`${Mark.ready} ${to}`);
      this.#watch(traveller);
      const offer = { step: 'offer', agent, epoch, cause, luggage: { ...luggage, ...traveller.label } } as const;
      if (!this.ports.send(to, offer)) this.#abort(traveller, tooLarge('state', to));
    }
    this.#proceed(traveller);
  }

  hear(from: string, answer: Answer): void {
    const traveller = this.register.away.get(answer.agent);
    const move = traveller?.move;
    if (!move || traveller.epoch !== answer.epoch) return;
    const isOffered = move.stage === 'preparing' && move.awaiting.includes(`${Mark.ready} ${move.to}`);
    if (answer.step === 'flushed') this.#tick(move, `${answer.mark} ${from}`);
    else if (answer.step === 'ready') {
      const lanes = SIDE_LANES.filter((lane) => isOffered && answer.busy.includes(lane));
      if (this.#tick(move, `${Mark.ready} ${from}`)) this.#flush(traveller, Mark.destination, from, lanes);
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
    for (const traveller of [...this.register.away.values()]) {
      const { move, place } = traveller;
      const isUndecided = move?.stage === 'preparing';
      if (isUndecided && move.to === node)
        this.#abort(traveller, { code: 'not-found', message: `${node} was removed.` });
      if (move) move.awaiting = move.awaiting.filter((mark) => !mark.endsWith(` ${node}`));
      if (place === node && !move) this.events.onCutOff(traveller);
      if (place === node && !isUndecided) this.#lose(traveller);
      else this.#proceed(traveller);
    }
  }

  /** Puts right a record from before a restore. An agent that was found frozen goes on there, as after a failed move. */
  relocate(traveller: Traveller, place: string, { label, stage }: Sighting): void {
    const { address, place: from, move } = traveller;
    this.forget(traveller);
    Object.assign(traveller, { place, label, missingUntil: undefined });
    this.register.note(traveller, { event: 'arrived', cause: 'restore', from, to: place, code: null, reason: null });
    if (from !== place) this.ports.noteAgent(from, address, null);
    this.ports.noteAgent(place, address, label);
    for (const node of new Set([from, move?.from ?? from, move?.to ?? from, nodeOf(address)]))
      if (node !== place) this.ports.send(node, { step: 'drop', agent: address });
    this.releaseMail(traveller);
    if (stage === 'frozen')
      this.#sendEntry(traveller, { from: place, to: move?.to ?? null, cause: 'move', failure: RESTORED });
    this.events.onSettled(traveller, 'restore');
  }

  releaseMail({ address, place }: Traveller): void {
    for (const parcel of this.mail.take(address)) this.ports.post(place, parcel);
  }

  /** Drops a move from before a restore, which no node is making any more. */
  forget(traveller: Traveller): void {
    this.#stopWatching(traveller);
    traveller.move = null;
  }

  giveUp(traveller: Traveller): void {
    this.#end(traveller, 'no device has reported it since the gateway was restored.', 'loss');
  }

  close(): void {
    for (const cancel of this.#deadlines.values()) cancel();
  }

  #proceed(traveller: Traveller): void {
    const { move } = traveller;
    if (!move) return;
    this.register.save(traveller);
    if (move.awaiting.length > 0) return;
    this.#stopWatching(traveller);
    if (move.stage === 'landing') this.#letIn(traveller, move);
    else if (move.stage === 'turning-back') this.#commit(traveller, move, move.from);
    else if (move.failure) this.#turnBack(traveller, move, move.failure);
    else if (move.to === null) this.#end(traveller, whyItEnds(traveller, move), move.cause);
    else this.#commit(traveller, move, move.to);
  }

  #commit(traveller: Traveller, move: Move, place: string): void {
    const { address, label } = traveller;
    const { from, to, cause, failure } = move;
    traveller.place = place;
    move.stage = 'landing';
    if (!failure && cause !== 'post') traveller.journey.hops++;
    const reason = failure?.message ?? null;
    this.register.note(traveller, {
      event: failure ? 'failed' : 'arrived',
      cause,
      from,
      to,
      code: failure?.code ?? null,
      reason,
    });
    if (!isBirth(cause)) this.ports.noteAgent(from, address, null);
    this.ports.noteAgent(place, address, label);
    this.releaseMail(traveller);
    this.#flush(traveller, Mark.landing, place, this.ports.busyTowards(place));
    // A new copy's home has not heard of it, and must pass its mail on.
    for (const node of new Set(isBirth(cause) ? [from, nodeOf(address)] : [from]))
      if (node !== place) this.ports.send(node, { step: 'drop', agent: address });
    this.#proceed(traveller);
  }

  #letIn(traveller: Traveller, move: Move): void {
    traveller.move = null;
    this.register.save(traveller);
    this.#sendEntry(traveller, move);
    this.events.onSettled(traveller, move.cause);
  }

  #sendEntry(traveller: Traveller, { from, to, cause, failure }: Omit<Entry, 'passport'>): void {
    const { address, isCopy, place, journey } = traveller;
    const isOverdue = failure && cause === 'expiry';
    const expiresAt = isOverdue ? this.services.time.now() + RETRY_GOING_HOME : journey.expiresAt;
    const passport =
      isCopy || place !== nodeOf(address) ? { expiresAt, isCopy, ...(isOverdue && { isOverdue: true }) } : null;
    const lingers = this.events.isOrderOwed(traveller);
    const entry: Entry = { from, to, cause, passport, ...(failure && { failure }), ...(lingers && { lingers }) };
    this.ports.send(place, { step: 'enter', agent: address, entry });
  }

  /** Calls the offer off. The source hears once its lanes are flushed. */
  #abort(traveller: Traveller, failure: Failure): void {
    const move = traveller.move as Move;
    if (move.failure) return;
    move.failure = failure;
    move.awaiting = move.awaiting.filter((mark) => mark.startsWith(Mark.source));
    this.#stopWatching(traveller);
    if (move.to !== null && move.to !== move.from) this.ports.send(move.to, { step: 'drop', agent: traveller.address });
  }

  #turnBack(traveller: Traveller, move: Move, failure: Failure): void {
    const { address, parent, epoch } = traveller;
    if (isBirth(move.cause)) {
      const input = { to: move.to, ...failure, copy: address };
      this.#end(traveller, failure.message, move.cause);
      if (parent) this.services.post.send(noticeTo(parent, { hook: 'moveFailed', input }));
    } else if (!this.ports.has(move.from)) this.#lose(traveller);
    else if (move.cause === 'expiry' && !this.ports.has(nodeOf(address)))
      this.#end(traveller, 'its journey expired, and its home has left the fleet.', move.cause);
    else {
      move.stage = 'turning-back';
      move.awaiting.push(`${Mark.ready} ${move.from}`);
      this.register.save(traveller);
      this.ports.send(move.from, { step: 'turn-back', agent: address, epoch });
    }
  }

  #lose(traveller: Traveller): void {
    this.#end(traveller, `${traveller.place} was removed from the fleet with the agent on it.`, 'loss');
  }

  #end(traveller: Traveller, reason: string, cause: LogEntry['cause']): void {
    const { address, place, move } = traveller;
    const { post, time } = this.services;
    this.#stopWatching(traveller);
    traveller.move = null;
    traveller.ended = { time: time.now(), reason };
    this.register.note(traveller, {
      event: 'ended',
      cause,
      from: place,
      to: move?.to ?? null,
      code: move?.failure?.code ?? null,
      reason,
    });
    this.ports.noteAgent(place, address, null);
    const failure: Failure = { code: 'not-found', message: `${address} has ended: ${reason}` };
    for (const { message } of this.mail.take(address))
      if (message.sender !== address) sendBack(post, message, address, failure);
    for (const node of new Set([place, nodeOf(address)]))
      this.ports.send(node, { step: 'drop', agent: address, hasEnded: true });
    this.events.onSettled(traveller, cause);
  }

  /** One end has been restored from a backup. The gateway cannot tell which is right, so it destroys nothing. */
  #sendBackUnknown(from: string, { agent, to, cause }: Departure): void {
    const message = `the gateway has no record of ${agent} on ${from}. One of them may have been restored from a backup.`;
    const expiresAt = this.services.time.now() + DEFAULT_LIMITS.lifetime;
    const passport = from === nodeOf(agent) ? null : { expiresAt, isCopy: false };
    const entry: Entry = { from, to, cause, passport, failure: { code: 'conflict', message } };
    this.services.log.add('node', 'warn', message);
    this.ports.send(
      from,
      isBirth(cause) || to === null ? { step: 'drop', agent, hasEnded: true } : { step: 'enter', agent, entry },
    );
  }

  #flush({ address, epoch, move }: Traveller, role: string, node: string, lanes: readonly number[]): void {
    for (const lane of lanes) {
      move?.awaiting.push(`${role}${lane} ${node}`);
      this.ports.send(node, { step: 'flush', agent: address, epoch, mark: `${role}${lane}` }, lane);
    }
  }

  /** @returns whether it was awaited */
  #tick(move: Move, mark: string): boolean {
    const index = move.awaiting.indexOf(mark);
    return index >= 0 && move.awaiting.splice(index, 1).length > 0;
  }

  #findCode(traveller: Traveller, move: Move): void {
    const { address: agent, epoch, label } = traveller;
    const askSource = (): unknown => this.ports.send(move.from, { step: 'fetch', agent, epoch });
    move.code = 'owed';
    const packing = label && this.events.codeOf(label.bundle);
    if (packing) packing.then((packed) => this.hear(move.from, { step: 'code', agent, epoch, packed }), askSource);
    else askSource();
  }

  #sendCode(traveller: Traveller, move: Move, packed: Uint8Array): void {
    const { address, epoch } = traveller;
    const to = move.to as string;
    if (move.code !== 'owed') return;
    move.code = 'sent';
    if (!this.ports.send(to, { step: 'code', agent: address, epoch, packed }))
      this.#abort(traveller, tooLarge('code', to));
  }

  /** Only the destination can be too slow. Without the source, there is nowhere to go back to. */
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
