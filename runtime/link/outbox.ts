import { type Parcel, unpack } from '../acl/cbor-form.ts';
import { laneOf, type Message, PRIORITIES } from '../acl/message.ts';
import { Queue } from '../base/queue.ts';
import { KiB } from '../base/units.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Journal } from '../store/journal.ts';
import type { Reader } from '../store/read-ahead.ts';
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

/** Entries that were committed together, and share a row: a burst of small messages then costs few writes. */
interface Page {
  readonly key: string;
  readonly entries: Entry[];
  /** The number after its last entry. */
  end: number;
  /** How many more bytes it takes. None, once it is on its way to the disk. */
  room: number;
}

type Row = [run: number, ...messages: (Uint8Array | null)[]];

interface Lane {
  readonly pages: Queue<Page>;
  readonly entries: Queue<Entry>;
  /** The number of the first entry. */
  first: number;
  /** Entries from this number on are not on disk yet, and so must not be sent. */
  committed: number;
  /** The disk says that entries from this number on have never been sent, and so they must not be. */
  heldFrom: number;
}

/** A message that has yet to be acknowledged, and its place. */
export interface Waiting {
  readonly lane: number;
  readonly number: number;
  readonly parcel: Parcel;
  readonly wasSent: boolean;
}

/** What a session needs of an outbox. */
export type Sendable = Pick<Outbox, 'listeners' | 'first' | 'acknowledge'> & {
  at(lane: number, number: number): Omit<Entry, 'run'> | undefined;
};

/** The prefix of the rows that say which messages have never been sent. A backup's may no longer be true. */
export const UNSENT = 'unsent/';

const PAGE_BYTES = 16 * KiB;
/** Roughly what an entry costs beyond its bytes, so that a flood of tiny messages meets its quota too. */
const ENTRY_OVERHEAD = 64;

/** What one node has yet to get to one peer: durable, numbered, and in three lanes that never wait for each other. */
export class Outbox {
  bytes = 0;
  /** Unlike `count`, this leaves out what has been withdrawn. */
  messages = 0;
  /** Each is called when more has been committed, and may be sent. */
  readonly listeners = new Set<() => void>();
  onAcknowledged: (message: Message) => void = () => undefined;
  readonly #lanes: readonly Lane[] = LANES.map(() => ({
    pages: new Queue<Page>(),
    entries: new Queue<Entry>(),
    first: 0,
    committed: 0,
    heldFrom: Number.POSITIVE_INFINITY,
  }));
  readonly #bytesBySender = new Map<string, number>();
  #isHeld = false;
  #holds = 0;

  constructor(
    private readonly journal: Journal,
    private readonly peer: string,
    private readonly run: number,
  ) {}

  async restore(reader: Reader = this.journal): Promise<void> {
    const stored = await reader.get(`sent/${this.peer}`);
    const firsts = stored ? decodeStored<number[]>(stored) : [];
    for (const [index, lane] of this.#lanes.entries()) lane.first = lane.committed = firsts[index] ?? 0;
    const held = await reader.get(UNSENT + this.peer);
    if (held) this.#holdFrom(decodeStored<number[]>(held));
    const prefix = `outbox/${this.peer}/`;
    for await (const [key, row] of reader.scan(prefix)) {
      const [index = '', number = ''] = key.split('/');
      const lane = this.#lane(Number(index));
      const [run, ...messages] = decodeStored<Row>(row);
      const start = fromSortable(number);
      const entries = messages.map((bytes, place) => ({
        run,
        parcel: bytes ? unpack(bytes) : undefined,
        wasSent: start + place < lane.heldFrom,
      }));
      if (start > lane.committed) this.#fillGap(Number(index), start, run);
      lane.committed = start + entries.length;
      lane.pages.push({ key: prefix + key, entries, end: lane.committed, room: 0 });
      for (const entry of entries.slice(Math.max(0, lane.first - start))) {
        lane.entries.push(entry);
        if (entry.parcel) this.#account(entry.parcel, 1);
      }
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
    const { pages, entries } = this.#lane(index);
    const last = pages.at(pages.length - 1);
    const page = last && parcel.bytes.length <= last.room ? last : this.#openPage(index);
    const entry = { run: this.run, parcel, wasSent: false };
    entries.push(entry);
    page.entries.push(entry);
    page.end++;
    page.room -= parcel.bytes.length;
    this.#account(parcel, 1);
  }

  /** Sends nothing that is added from now on until `release`, and so still knows after a restart that it has not gone. */
  hold(): void {
    if (this.#isHeld) return;
    const ends = LANES.map((lane) => this.end(lane));
    this.#holdFrom(ends);
    this.journal.put(UNSENT + this.peer, encodeCbor(ends));
  }

  release(): void {
    if (!this.#isHeld) return;
    const holds = this.#holds;
    this.#isHeld = false;
    this.journal.delete(UNSENT + this.peer);
    this.journal.afterCommit(() => {
      if (holds !== this.#holds) return;
      for (const lane of this.#lanes) lane.heldFrom = Number.POSITIVE_INFINITY;
      for (const listener of this.listeners) listener();
    });
  }

  /** In the order in which they will go. */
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
    return this.first(lane) + this.#lane(lane).entries.length;
  }

  /** Those of these lanes that hold something unacknowledged. */
  busyAmong(lanes: readonly number[]): number[] {
    return lanes.filter((lane) => this.end(lane) > this.first(lane));
  }

  /** The entry with this number, if it is on disk, not held, and not yet acknowledged. */
  at(lane: number, number: number): Entry | undefined {
    const { entries, first, committed, heldFrom } = this.#lane(lane);
    return number >= first && number < committed && number < heldFrom ? entries.at(number - first) : undefined;
  }

  /** The peer has everything before `next` on its disk. */
  acknowledge(index: number, next: number): void {
    const lane = this.#lane(index);
    if (next <= lane.first || next > lane.committed) return;
    for (; lane.first < next; lane.first++) {
      const parcel = lane.entries.shift()?.parcel;
      if (!parcel) continue;
      this.#account(parcel, -1);
      this.onAcknowledged(parcel.message);
    }
    while ((lane.pages.at(0)?.end ?? Number.POSITIVE_INFINITY) <= next)
      this.journal.delete((lane.pages.shift() as Page).key);
    this.journal.put(`sent/${this.peer}`, () => encodeCbor(this.#lanes.map(({ first }) => first)));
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

  /** The same for all messages. The peer may have part of one, so none that has been sent changes its length. */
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
    for (const { pages } of this.#lanes) for (const { key } of pages) this.journal.delete(key);
    this.journal.delete(`sent/${this.peer}`);
    this.release();
    return messages;
  }

  #replace(replacementFor: (parcel: Parcel, entry: Entry) => Parcel | undefined): void {
    for (const { pages, first } of this.#lanes) {
      for (const page of pages) {
        for (const entry of page.entries.slice(Math.max(0, page.entries.length - (page.end - first)))) {
          const { parcel } = entry;
          if (!parcel) continue;
          entry.parcel = replacementFor(parcel, entry);
          if (entry.parcel === parcel) continue;
          this.#account(parcel, -1);
          if (entry.parcel) this.#account(entry.parcel, 1);
          this.#save(page);
        }
      }
    }
  }

  /** A damaged store has lost the messages before `end`. They use up their numbers, as if they had been withdrawn. */
  #fillGap(index: number, end: number, run: number): void {
    const lane = this.#lane(index);
    const start = this.end(index);
    const entries = Array.from({ length: end - start }, () => ({ run, parcel: undefined, wasSent: true }));
    lane.pages.push({ key: this.#keyOf(index, start), entries, end, room: 0 });
    for (const entry of entries) lane.entries.push(entry);
  }

  #keyOf(lane: number, start: number): string {
    return `outbox/${this.peer}/${lane}/${sortable(start)}`;
  }

  #holdFrom(numbers: readonly number[]): void {
    this.#isHeld = true;
    this.#holds++;
    for (const [index, lane] of this.#lanes.entries())
      lane.heldFrom = Math.min(lane.heldFrom, numbers[index] as number);
  }

  #openPage(index: number): Page {
    const lane = this.#lane(index);
    const start = lane.first + lane.entries.length;
    const page = { key: this.#keyOf(index, start), entries: [], end: start, room: PAGE_BYTES };
    lane.pages.push(page);
    this.#save(page);
    this.journal.afterCommit(() => {
      lane.committed = page.end;
      for (const listener of this.listeners) listener();
    });
    return page;
  }

  #save(page: Page): void {
    this.journal.put(page.key, () => {
      page.room = 0;
      return encodeCbor([page.entries[0]?.run, ...page.entries.map(({ parcel }) => parcel?.bytes ?? null)]);
    });
  }

  #account({ message, bytes }: Parcel, sign: 1 | -1): void {
    const change = sign * (bytes.length + ENTRY_OVERHEAD);
    const total = this.bytesFrom(message.sender) + change;
    this.bytes += change;
    this.messages += sign;
    if (total > 0) this.#bytesBySender.set(message.sender, total);
    else this.#bytesBySender.delete(message.sender);
  }

  #lane(index: number): Lane {
    return this.#lanes[index] as Lane;
  }
}
