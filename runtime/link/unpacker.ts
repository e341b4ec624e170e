import { messageFromItem, type Parcel, pack, unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { MidgeError } from '../base/errors.ts';
import type { Cbor } from '../encoding/cbor.ts';
import { type Assembly, joined } from './assemblies.ts';
import type { Conduit } from './channel.ts';
import type { Cursor } from './intake.ts';
import type { Numbering } from './outbox.ts';
import { malformed, type Part, type Run } from './records.ts';

/** Records that came out of order are held, up to this many, in case the missing one is only late. */
const MAX_EARLY = 256;
export const RETRY_WHEN_HELD_UP = 2;

/** Takes a peer's messages out of their records: each once, and in order within its lane. */
export class Unpacker {
  /** A receiver is catching up. Call `retry` after `RETRY_WHEN_HELD_UP`. */
  isHeldUp = false;
  readonly #cursors: Cursor[];
  #early: (Run | Part)[] = [];

  constructor(
    private readonly channel: Conduit,
    numbering: Numbering,
    private readonly read: (item: Cbor) => Message = messageFromItem,
  ) {
    this.#cursors = channel.intake.cursorsFor(numbering);
  }

  /** How far a lane has got: the next message, and how many of its bytes are here. */
  position(lane: number): [next: number, offset: number] {
    const cursor = this.#cursors[lane] as Cursor;
    cursor.catchUp();
    return [cursor.next, this.#assembly(lane)?.length ?? 0];
  }

  get hasEarly(): boolean {
    return this.#early.length > 0;
  }

  take(cargo: Run | Part): void {
    if (this.#takeIfDue(cargo)) this.retry();
    else if (this.#early.length < MAX_EARLY) this.#early.push(cargo);
  }

  /** Takes what it can of the records that it holds. */
  retry(): void {
    this.isHeldUp = false;
    for (let count = -1; this.#early.length > 0 && count !== this.#early.length; ) {
      count = this.#early.length;
      this.#early = this.#early.filter((held) => !this.#takeIfDue(held));
    }
  }

  /** @returns false if it must be held and tried again */
  #takeIfDue(cargo: Run | Part): boolean {
    const [next, offset] = this.position(cargo.lane);
    if (cargo.number > next) return false;
    if (!('items' in cargo)) return cargo.number < next || (cargo.offset <= offset && this.#addPart(cargo));
    return cargo.items.every((item, index) => {
      if (cargo.number + index !== (this.#cursors[cargo.lane] as Cursor).next) return true;
      return this.#accept(cargo.lane, () => (item === null ? undefined : pack(this.read(item))));
    });
  }

  #addPart({ lane, number, offset, total, bytes }: Part): boolean {
    const { assemblies, events } = this.channel;
    const { run } = this.#cursors[lane] as Cursor;
    const assembly = this.#assembly(lane) ?? { total, parts: [], length: 0 };
    const fresh = bytes.subarray(assembly.length - offset);
    if (total > events.largestMessage() || total !== assembly.total) {
      return this.#accept(lane, () => malformed('message, which is too large'));
    }
    if (assembly.length + fresh.length === total)
      return this.#accept(lane, () => unpack(joined([...assembly.parts, fresh], total)));
    assemblies.add(lane, { run, number, total }, fresh);
    return true;
  }

  #assembly(lane: number): Assembly | undefined {
    const { run, next } = this.#cursors[lane] as Cursor;
    return this.channel.assemblies.get(lane, { run, number: next });
  }

  /** @returns false if its receiver has no room yet */
  #accept(lane: number, read: () => Parcel | undefined): boolean {
    const parcel = this.#readOrDrop(read);
    if (parcel && this.channel.events.mustWait(parcel)) {
      this.isHeldUp = true;
      return false;
    }
    (this.#cursors[lane] as Cursor).advance();
    this.channel.take(lane, parcel);
    return true;
  }

  /** A message that cannot be read uses up its number all the same, or it would block its lane for ever. */
  #readOrDrop(read: () => Parcel | undefined): Parcel | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.channel.counts.dropped++;
      this.channel.events.notice(`dropped a message from ${this.channel.peer}: ${error.message}`);
      return undefined;
    }
  }
}
