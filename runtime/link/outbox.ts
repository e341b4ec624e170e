import type { Parcel } from '../acl/cbor-form.ts';
import { laneOf, type Message, PRIORITIES } from '../acl/message.ts';
import { Emitter } from '../base/emitter.ts';
import type { Journal } from '../store/journal.ts';
import type { Reader } from '../store/reader.ts';
import { fromSortable } from '../store/store.ts';
import { defineTable } from '../store/table.ts';
import { type Entry, OutboxLane, PAGES } from './outbox-lane.ts';

export const LANES: readonly number[] = PRIORITIES.map((_, lane) => lane);

/**
 * For each lane: its first unacknowledged number, then the runs that its numbers belong to, as pairs of a run and
 * its first number. A run is one boot of the sender, under a random id. So if a sender is restored from a backup and
 * uses numbers again, the receiver can tell the new messages from the old.
 */
export type Numbering = readonly (readonly number[])[];

/** A message that has yet to be acknowledged, and its place. */
export interface Waiting {
  readonly lane: number;
  readonly number: number;
  readonly parcel: Parcel;
  readonly wasSent: boolean;
}

/** What a session needs of an outbox. */
export type Sendable = Pick<Outbox, 'ready' | 'first' | 'acknowledge'> & {
  at(lane: number, number: number): Omit<Entry, 'run'> | undefined;
};

/** For each peer and lane, the first number that has not been acknowledged. */
const SENT = defineTable<number[]>('sent', { keptTwice: true });
/** For each peer and lane, the first number that has never been sent. Untrue in a restored backup. */
export const HOLDS = defineTable<number[]>('unsent');

/** Roughly what an entry costs beyond its bytes, so that a flood of tiny messages meets its quota too. */
const ENTRY_OVERHEAD = 64;

/** What a node has yet to deliver to one peer: durable, numbered, and in three lanes that never wait for each other. */
export class Outbox {
  bytes = 0;
  /** Unlike `count`, this leaves out what has been withdrawn. */
  messages = 0;
  /** More has been committed or released, and may be sent. */
  readonly ready = new Emitter();
  /** The peer has this message on its disk. */
  readonly acknowledged = new Emitter<[message: Message]>();
  readonly #lanes: readonly OutboxLane[];
  readonly #saveFirsts: () => void;
  readonly #bytesBySender = new Map<string, number>();
  #isHeld = false;
  #holds = 0;

  constructor(
    private readonly journal: Journal,
    private readonly peer: string,
    private readonly run: number,
  ) {
    this.#lanes = LANES.map((lane) => new OutboxLane(journal, peer, lane, this.ready));
    this.#saveFirsts = SENT.at(peer).saver(journal, () => this.#lanes.map(({ first }) => first));
  }

  async restore(reader: Reader = this.journal): Promise<void> {
    const firsts = await SENT.get(reader, this.peer);
    for (const [index, lane] of this.#lanes.entries()) lane.first = lane.committed = firsts?.[index] ?? 0;
    const held = await HOLDS.get(reader, this.peer);
    if (held) this.#holdFrom(held);
    for await (const [lane, start, row] of PAGES.under(this.peer).scanByOwner(reader))
      this.#lane(Number(lane)).restorePage(fromSortable(start), row);
    for (const { parcel } of this.waiting()) this.#account(parcel, 1);
  }

  get count(): number {
    return this.#lanes.reduce((sum, { entries }) => sum + entries.length, 0);
  }

  bytesFrom(sender: string): number {
    return this.#bytesBySender.get(sender) ?? 0;
  }

  add(parcel: Parcel): void {
    this.#lane(laneOf(parcel.message)).push({ run: this.run, parcel, wasSent: false }, parcel.bytes.length);
    this.#account(parcel, 1);
  }

  /** Holds back new messages until `release`, so that even after a restart they are known not to have been sent. */
  hold(): void {
    if (this.#isHeld) return;
    const ends = LANES.map((lane) => this.end(lane));
    this.#holdFrom(ends);
    HOLDS.put(this.journal, this.peer, ends);
  }

  release(): void {
    if (!this.#isHeld) return;
    const holds = this.#holds;
    this.#isHeld = false;
    HOLDS.delete(this.journal, this.peer);
    this.journal.afterCommit(() => {
      if (holds !== this.#holds) return;
      for (const lane of this.#lanes) lane.heldFrom = Number.POSITIVE_INFINITY;
      this.ready.emit();
    });
  }

  /** In the order in which they will be sent. */
  *waiting(): Generator<Waiting> {
    for (const [lane, { entries, first }] of this.#lanes.entries()) {
      let number = first;
      for (const { parcel, wasSent } of entries) {
        if (parcel) yield { lane, number, parcel, wasSent };
        number++;
      }
    }
  }

  first(lane: number): number {
    return this.#lane(lane).first;
  }

  /** The number that the next message will get. */
  end(lane: number): number {
    return this.#lane(lane).end;
  }

  /** Of these lanes, the ones that hold something unacknowledged. */
  busyAmong(lanes: readonly number[]): number[] {
    return lanes.filter((lane) => this.end(lane) > this.first(lane));
  }

  /** The entry with this number, if it is on disk, not held, and not yet acknowledged. */
  at(lane: number, number: number): Entry | undefined {
    return this.#lane(lane).at(number);
  }

  /** The peer has everything before `next` on its disk. */
  acknowledge(index: number, next: number): void {
    const lane = this.#lane(index);
    if (next <= lane.first || next > lane.committed) return;
    for (; lane.first < next; lane.first++) {
      const parcel = lane.entries.shift()?.parcel;
      if (!parcel) continue;
      this.#account(parcel, -1);
      this.acknowledged.emit(parcel.message);
    }
    lane.deleteBefore(next);
    this.#saveFirsts();
  }

  /** Takes messages back out. Each keeps its number, so that those behind it are not held up. */
  withdraw(isUnwanted: (parcel: Parcel, wasSent: boolean) => boolean): Message[] {
    const withdrawn: Message[] = [];
    this.#replace((parcel, { wasSent }) => {
      if (!isUnwanted(parcel, wasSent)) return parcel;
      withdrawn.push(parcel.message);
      return undefined;
    });
    return withdrawn;
  }

  /** Rewrites, in their places, the messages that have never been sent. Each must keep its lane. */
  amend(rewrite: (parcel: Parcel) => Parcel): void {
    this.#replace((parcel, { wasSent }) => (wasSent ? parcel : rewrite(parcel)));
  }

  /** Like `amend`, for sent messages too. Those keep their length, since the peer may hold part of one. */
  amendAll(rewrite: (parcel: Parcel, isOfThisBoot: boolean) => Parcel): void {
    this.#replace((parcel, { run, wasSent }) => {
      const amended = rewrite(parcel, run === this.run);
      return wasSent && amended.bytes.length !== parcel.bytes.length ? parcel : amended;
    });
  }

  numbering(): Numbering {
    return this.#lanes.map(({ entries, first }) => {
      const description = [first];
      for (let position = 0; position <= entries.length; position++) {
        const run = entries.at(position)?.run ?? this.run;
        if (position === 0 || description.at(-2) !== run) description.push(run, first + position);
      }
      return description;
    });
  }

  /** Forgets the peer. @returns what it had not acknowledged */
  erase(): Message[] {
    const messages = this.withdraw(() => true);
    for (const lane of this.#lanes) lane.deleteBefore(lane.end);
    SENT.delete(this.journal, this.peer);
    this.release();
    return messages;
  }

  #replace(replacementFor: (parcel: Parcel, entry: Entry) => Parcel | undefined): void {
    const replace = (entry: Entry): boolean => {
      const { parcel } = entry;
      if (parcel) entry.parcel = replacementFor(parcel, entry);
      if (!parcel || entry.parcel === parcel) return false;
      this.#account(parcel, -1);
      if (entry.parcel) this.#account(entry.parcel, 1);
      return true;
    };
    for (const lane of this.#lanes) lane.update(replace);
  }

  #holdFrom(numbers: readonly number[]): void {
    this.#isHeld = true;
    this.#holds++;
    for (const [index, lane] of this.#lanes.entries())
      lane.heldFrom = Math.min(lane.heldFrom, numbers[index] as number);
  }

  #account({ message, bytes }: Parcel, sign: 1 | -1): void {
    const change = sign * (bytes.length + ENTRY_OVERHEAD);
    const total = this.bytesFrom(message.sender) + change;
    this.bytes += change;
    this.messages += sign;
    if (total > 0) this.#bytesBySender.set(message.sender, total);
    else this.#bytesBySender.delete(message.sender);
  }

  #lane(index: number): OutboxLane {
    return this.#lanes[index] as OutboxLane;
  }
}
