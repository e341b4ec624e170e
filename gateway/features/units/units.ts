import * as v from 'valibot';
import { GATEWAY_OPERATOR, nodeOf } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import type { Terms } from '../../../runtime/authoring/topic.ts';
import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import { KiB } from '../../../runtime/base/units.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import { isObject, type Value } from '../../../runtime/encoding/value.ts';
import { PositionSchema } from '../../../runtime/features/reports/checks.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable, defineValue, subkey } from '../../../runtime/store/table.ts';
import { isoTime, isPossibleTime } from '../../core/times.ts';
import { TRACK_LENGTH, type TrackPoint } from './track.ts';

interface StoredUnit {
  readonly address: string;
  readonly subscription: 'pending' | 'active' | 'ended' | 'refused';
  readonly every: number | null;
  readonly until: string | null;
  /** Why it was refused. */
  readonly problem: string | null;
  /** The content of its latest update, as it came. */
  readonly status: Value;
  readonly heardAt: string | null;
  /** The end of its track. */
  readonly position: TrackPoint | null;
  /** When its updates stopped giving a position, if they have. `position` is then only the last that is known. */
  readonly fixLostAt: string | null;
  /** How many points its track has ever had. */
  readonly points: number;
  /** Rises with each change to any unit. */
  readonly change: number;
}

/** An agent whose status the gateway has subscribed to. */
export interface Unit extends StoredUnit {
  /** False while its device is offline or it is stopped, when its silence does not mean that nothing has changed. */
  readonly isReachable: boolean;
}

/** The same for every unit, so that subscribing again replaces the terms. */
const CONVERSATION = { protocol: 'fipa-subscribe', conversationId: 'map' };
const CANCEL = { performative: 'cancel', replyWith: 'end' } as const;
const MOST_UNITS = 20_000;
const LARGEST_STATUS = 16 * KiB;
const NEVER_HEARD = { status: null, heardAt: null, position: null, fixLostAt: null, points: 0 };

const Fix = v.object({ position: v.object(PositionSchema.entries), at: v.fallback(v.number(), 0) });

const UNITS = defineTable<StoredUnit>('unit');
const TRACKS = defineTable<TrackPoint>('unit-track');
const LAST_CHANGE = defineValue<number>('unit-changes');

/** @param heardAt when `status` came */
const fixLostAt = (unit: StoredUnit, status: Value, heardAt: string | null): string | null =>
  unit.position && !v.is(Fix, status) ? (unit.fixLostAt ?? heardAt) : null;

/** The latest status and the track of each unit on the map. Changes are part of the journal's current commit. */
export class Units {
  readonly updated: Signal;
  readonly #units: MemoryTable<StoredUnit>;
  #lastChange = 0;

  constructor(
    private readonly services: Services,
    private readonly isReachable: (address: string) => boolean,
  ) {
    this.updated = new Signal(services.clock);
    this.#units = new MemoryTable(services.journal, UNITS);
  }

  async restore(): Promise<void> {
    this.#lastChange = (await LAST_CHANGE.get(this.services.journal)) ?? 0;
    // Release 0.1.0 did not store `fixLostAt`.
    for (const [, unit] of await this.#units.restore())
      Object.assign(unit, { fixLostAt: fixLostAt(unit, unit.status, unit.heardAt) });
  }

  subscribe(address: string, terms: Terms & { readonly until?: number }): void {
    const { every, until } = terms;
    if (until !== undefined && until <= this.services.time.now())
      throw new MidgeError('bad-input', `"until" is wrong: ${isoTime(until)} has passed.`);
    if (this.#units.size >= MOST_UNITS && !this.#units.has(address))
      throw new MidgeError('quota', `there are ${MOST_UNITS} units already. Erase one with \`midge units forget\`.`);
    const unit = this.#units.get(address) ?? { address, ...NEVER_HEARD };
    const shown = { every: every ?? null, until: until === undefined ? null : isoTime(until) };
    this.#save({ ...unit, ...shown, subscription: 'pending', problem: null });
    this.#send(address, { performative: 'subscribe', content: { ...terms } });
  }

  cancel({ isReachable, ...unit }: Unit): void {
    if (unit.subscription === 'refused') return;
    this.#save({ ...unit, subscription: 'ended' });
    this.#send(unit.address, CANCEL);
  }

  forget(unit: Unit): void {
    const { journal } = this.services;
    const { address, points } = unit;
    this.cancel(unit);
    this.#units.delete(address);
    for (let point = Math.max(0, points - TRACK_LENGTH); point < points; point++)
      TRACKS.delete(journal, subkey(address, point));
  }

  /** @returns whether the message belongs to one of these subscriptions, and is not too large to hold in RAM */
  receive({ protocol, conversationId, performative, sender, inReplyTo, content = null }: Message): boolean {
    if (protocol !== CONVERSATION.protocol || conversationId !== CONVERSATION.conversationId) return false;
    if (inReplyTo === CANCEL.replyWith || performative === 'agree') return true;
    const unit = this.#units.get(sender);
    if (performative === 'inform') {
      if (unit && encodeCbor(content).length > LARGEST_STATUS) return false;
      if (unit) this.#update(unit, content);
      // The unit has been forgotten, or the gateway has been restored from a backup.
      else this.#send(sender, CANCEL);
    } else if (unit && ['refuse', 'failure', 'not-understood'].includes(performative)) {
      const reason = isObject(content) && typeof content.message === 'string' ? content.message : performative;
      this.#save({ ...unit, subscription: 'refused', problem: reason.slice(0, 600).toWellFormed() });
    }
    return true;
  }

  isPending(address: string): boolean {
    return this.#units.get(address)?.subscription === 'pending';
  }

  find(address: string, caller: Caller): Unit {
    const unit = this.#units.get(address);
    if (unit && caller.reaches(nodeOf(address))) return this.#current(unit);
    throw new MidgeError('not-found', `there is no unit ${quote(address)}. Add one with \`midge units subscribe\`.`);
  }

  list(caller: Caller, after = 0): Unit[] {
    const units = this.#units
      .values()
      .filter(({ address, change }) => change > after && caller.reaches(nodeOf(address)));
    return units.map((unit) => this.#current(unit));
  }

  /** Oldest first. */
  async track({ address }: Unit): Promise<TrackPoint[]> {
    const track: TrackPoint[] = [];
    for await (const [, point] of TRACKS.under(address).scan(this.services.journal)) track.push(point);
    return track;
  }

  /** A unit sends no message when its subscription runs out, so that is worked out here. */
  #current(unit: StoredUnit): Unit {
    const isOver = unit.until !== null && Date.parse(unit.until) <= this.services.time.now();
    const subscription = isOver && unit.subscription !== 'refused' ? 'ended' : unit.subscription;
    return { ...unit, subscription, isReachable: this.isReachable(unit.address) };
  }

  #update(unit: StoredUnit, status: Value): void {
    const { journal, time } = this.services;
    const now = time.now();
    let { position, points } = unit;
    const fix = v.safeParse(Fix, status);
    if (fix.success && (fix.output.position.lat !== position?.lat || fix.output.position.lon !== position.lon)) {
      position = { ...fix.output.position, at: isoTime(isPossibleTime(fix.output.at, now) ? fix.output.at : now) };
      if (points >= TRACK_LENGTH) TRACKS.delete(journal, subkey(unit.address, points - TRACK_LENGTH));
      TRACKS.put(journal, subkey(unit.address, points++), position);
    }
    const subscription = unit.subscription === 'pending' ? 'active' : unit.subscription;
    const heardAt = isoTime(now);
    this.#save({
      ...unit,
      subscription,
      status,
      heardAt,
      position,
      fixLostAt: fixLostAt(unit, status, heardAt),
      points,
    });
  }

  #save(fields: Omit<StoredUnit, 'change'>): void {
    this.#units.set(fields.address, { ...fields, change: ++this.#lastChange });
    LAST_CHANGE.putLazy(this.services.journal, this.#lastChange);
    this.updated.notify();
  }

  #send(address: string, fields: Pick<Message, 'performative' | 'content' | 'replyWith'>): void {
    this.services.post.send(pack({ ...fields, ...CONVERSATION, sender: GATEWAY_OPERATOR, receivers: [address] }));
  }
}
