import { messageFromItem, type NameReader, type Parcel, pack, unpack } from '../acl/cbor-form.ts';
import { MidgeError } from '../errors.ts';
import type { Assembly, Channel } from './channel.ts';
import type { Cursor } from './intake.ts';
import type { Numbering } from './outbox.ts';
import { malformed, type Part, type Run } from './records.ts';

/** Records that came before their turn are held, up to this many, in case the missing one is only late. */
const MAX_EARLY = 64;

/** Takes a peer's messages out of their records: each once, and in order within its lane. */
export class Unpacker {
  readonly #cursors: Cursor[];
  #early: (Run | Part)[] = [];

  constructor(
    private readonly channel: Channel,
    numbering: Numbering,
    private readonly names?: NameReader,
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
    if (!this.#takeIfDue(cargo)) {
      if (this.#early.length < MAX_EARLY) this.#early.push(cargo);
      return;
    }
    for (let count = -1; this.#early.length > 0 && count !== this.#early.length; ) {
      count = this.#early.length;
      this.#early = this.#early.filter((held) => !this.#takeIfDue(held));
    }
  }

  /** @returns false if it has come too early */
  #takeIfDue(cargo: Run | Part): boolean {
    const [next, offset] = this.position(cargo.lane);
    if (cargo.number > next) return false;
    if ('items' in cargo) {
      for (const [index, item] of cargo.items.entries()) {
        if (cargo.number + index !== (this.#cursors[cargo.lane] as Cursor).next) continue;
        this.#accept(cargo.lane, () => (item === null ? undefined : pack(messageFromItem(item, this.names))));
      }
      return true;
    }
    if (cargo.number < next) return true;
    if (cargo.offset > offset) return false;
    this.#addPart(cargo);
    return true;
  }

  #addPart({ lane, number, offset, total, bytes }: Part): void {
    const { assemblies, events } = this.channel;
    if (total > events.largestMessage()) malformed('message, which is too large');
    const assembly = this.#assembly(lane) ?? {
      run: (this.#cursors[lane] as Cursor).run,
      number,
      total,
      parts: [],
      length: 0,
    };
    if (assembly.total !== total) malformed('part');
    const fresh = bytes.subarray(assembly.length - offset);
    assemblies[lane] = assembly;
    if (fresh.length > 0) assembly.parts.push(fresh);
    assembly.length += fresh.length;
    if (assembly.length === total) this.#accept(lane, () => unpack(joined(assembly)));
  }

  #assembly(lane: number): Assembly | undefined {
    const assembly = this.channel.assemblies[lane];
    const cursor = this.#cursors[lane] as Cursor;
    return assembly?.number === cursor.next && assembly.run === cursor.run ? assembly : undefined;
  }

  /** A message that cannot be read uses up its number all the same, or it would block its lane for ever. */
  #accept(lane: number, read: () => Parcel | undefined): void {
    const { assemblies, intake, events, peer } = this.channel;
    (this.#cursors[lane] as Cursor).advance();
    assemblies[lane] = undefined;
    intake.save();
    try {
      const parcel = read();
      if (parcel) events.receive(parcel);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      events.notice(`dropped a message from ${peer}: ${error.message}`);
    }
  }
}

function joined({ parts, total }: Assembly): Uint8Array {
  const whole = new Uint8Array(total);
  let position = 0;
  for (const part of parts) {
    whole.set(part, position);
    position += part.length;
  }
  return whole;
}
