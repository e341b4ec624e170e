import { type Parcel, unpack } from '../acl/cbor-form.ts';
import { laneOf, type Message, PRIORITIES } from '../acl/message.ts';
import { NO_BYTES, viewOf } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import { Queue } from '../queue.ts';
import type { Journal } from '../store/journal.ts';
import { fromSortable, sortable } from '../store/store.ts';

export const LANES: readonly number[] = PRIORITIES.map((_, lane) => lane);

/**
 * For each lane: its first unacknowledged number, then the runs that its numbers belong to, as pairs of a run and
 * its first number. A run is one boot of the sender, under a random id. So if a sender is restored from a backup and
 * uses numbers again, the receiver can tell the new messages from the old.
 */
export type Numbering = readonly (readonly number[])[];

export interface Entry {
  readonly run: number;
  /** Nothing, once it has been withdrawn: it then only uses up its number. */
  parcel: Parcel | undefined;
  /** It may have reached the other end. */
  wasSent: boolean;
}

interface Lane {
  readonly entries: Queue<Entry>;
  /** The number of the first entry. */
  first: number;
  /** Entries from this number on are not on disk yet, and so must not be sent. */
  committed: number;
}

const RUN_BYTES = 4;
/** Roughly what an entry costs beyond its bytes, so that a flood of tiny messages meets its quota too. */
const ENTRY_OVERHEAD = 64;

/** What one node has yet to get to one peer: durable, numbered, and in three lanes that never wait for each other. */
export class Outbox {
  bytes = 0;
  /** Each is called when more has been committed, and may be sent. */
  readonly listeners = new Set<() => void>();
  onAcknowledged: (message: Message) => void = () => undefined;
  readonly #lanes: readonly Lane[] = LANES.map(() => ({ entries: new Queue<Entry>(), first: 0, committed: 0 }));
  readonly #bytesBySender = new Map<string, number>();

  constructor(
    private readonly journal: Journal,
    private readonly peer: string,
    private readonly run: number,
  ) {}

  async restore(): Promise<void> {
    const stored = await this.journal.get(`sent/${this.peer}`);
    const firsts = stored ? decodeStored<number[]>(stored) : [];
    for (const [index, lane] of this.#lanes.entries()) lane.first = lane.committed = firsts[index] ?? 0;
    for await (const [key, row] of this.journal.scan(`outbox/${this.peer}/`)) {
      const [index = '', number = ''] = key.split('/');
      const lane = this.#lane(Number(index));
      const parcel = row.length > RUN_BYTES ? unpack(row.subarray(RUN_BYTES)) : undefined;
      lane.entries.push({ run: viewOf(row).getUint32(0), parcel, wasSent: true });
      lane.committed = fromSortable(number) + 1;
      if (parcel) this.#account(parcel, 1);
    }
  }

  get count(): number {
    return this.#lanes.reduce((sum, { entries }) => sum + entries.length, 0);
  }

  bytesFrom(sender: string): number {
    return this.#bytesBySender.get(sender) ?? 0;
  }

  add(parcel: Parcel): void {
    const index = laneOf(parcel.message);
    const lane = this.#lane(index);
    const { entries, first } = lane;
    const entry = { run: this.run, parcel, wasSent: false };
    this.#store(index, first + entries.length, entry);
    entries.push(entry);
    this.#account(parcel, 1);
    this.journal.afterCommit(() => this.#markCommitted(lane));
  }

  first(lane: number): number {
    return this.#lane(lane).first;
  }

  /** The entry with this number, if it is on disk and not yet acknowledged. */
  at(lane: number, number: number): Entry | undefined {
    const { entries, first, committed } = this.#lane(lane);
    return number >= first && number < committed ? entries.at(number - first) : undefined;
  }

  /** The peer has everything before `next` on its disk. */
  acknowledge(index: number, next: number): void {
    const lane = this.#lane(index);
    if (next <= lane.first || next > lane.committed) return;
    for (; lane.first < next; lane.first++) {
      const parcel = lane.entries.shift()?.parcel;
      this.journal.delete(this.#key(index, lane.first));
      if (!parcel) continue;
      this.#account(parcel, -1);
      this.onAcknowledged(parcel.message);
    }
    this.journal.put(`sent/${this.peer}`, () => encodeCbor(this.#lanes.map(({ first }) => first)));
  }

  /** Takes messages back out. Each keeps its number, so that those behind it are not held up. */
  withdraw(isUnwanted: (parcel: Parcel, wasSent: boolean) => boolean): Message[] {
    const withdrawn: Message[] = [];
    for (const [index, { entries, first }] of this.#lanes.entries()) {
      for (let position = 0; position < entries.length; position++) {
        const entry = entries.at(position) as Entry;
        const { parcel } = entry;
        if (!parcel || !isUnwanted(parcel, entry.wasSent)) continue;
        entry.parcel = undefined;
        this.#account(parcel, -1);
        this.#store(index, first + position, entry);
        withdrawn.push(parcel.message);
      }
    }
    return withdrawn;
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
    for (const [index, { entries, first }] of this.#lanes.entries()) {
      for (let position = 0; position < entries.length; position++)
        this.journal.delete(this.#key(index, first + position));
    }
    this.journal.delete(`sent/${this.peer}`);
    return messages;
  }

  /** Effects run in order, so each one finds the entry before its own already committed. */
  #markCommitted(lane: Lane): void {
    lane.committed++;
    for (const listener of this.listeners) listener();
  }

  #store(lane: number, number: number, { run, parcel }: Entry): void {
    const bytes = parcel?.bytes ?? NO_BYTES;
    const row = new Uint8Array(RUN_BYTES + bytes.length);
    for (let index = 0; index < RUN_BYTES; index++) row[index] = run >>> (24 - 8 * index);
    row.set(bytes, RUN_BYTES);
    this.journal.put(this.#key(lane, number), row);
  }

  #account({ message, bytes }: Parcel, sign: 1 | -1): void {
    const change = sign * (bytes.length + ENTRY_OVERHEAD);
    const total = this.bytesFrom(message.sender) + change;
    this.bytes += change;
    if (total > 0) this.#bytesBySender.set(message.sender, total);
    else this.#bytesBySender.delete(message.sender);
  }

  #key(lane: number, number: number): string {
    return `outbox/${this.peer}/${lane}/${sortable(number)}`;
  }

  #lane(index: number): Lane {
    return this.#lanes[index] as Lane;
  }
}
