import { messageToItem, type NameWriter } from '../acl/cbor-form.ts';
import { MiB } from '../base/units.ts';
import { LANES, type Sendable } from './outbox.ts';
import { RecordType } from './records.ts';

/** A position in a lane: a message, and how many of its bytes come before it. */
interface Position {
  number: number;
  offset: number;
}

/** While a probe is in flight, the position at which it ends. */
type Probe = 'due' | 'needless' | Position;

/** The most that may be sent in a lane and not yet acknowledged. */
const WINDOW = { messages: 4096, bytes: 2 * MiB };
const RECORD_OVERHEAD = 16;
/** It is not worth starting a part in less room. */
const SMALLEST_PART = 96;

const isBefore = (a: Position, b: Position): boolean =>
  a.number < b.number || (a.number === b.number && a.offset < b.offset);

/** Walks an outbox, most urgent lane first, turning messages into records and splitting those that are too large. */
export class Packer {
  readonly #sent: Position[];
  readonly #acknowledged: Position[];
  readonly #bytesInFlight = LANES.map(() => 0);
  /**
   * The peer may hold any amount of a large message that was sent before, and more may be on its way. So only probes
   * of it go, one at a time, until an acknowledgement shows that the peer has nothing beyond one.
   */
  readonly #probes: Probe[] = LANES.map(() => 'due');

  constructor(
    private readonly outbox: Sendable,
    private readonly names?: NameWriter,
  ) {
    this.#acknowledged = LANES.map((lane) => ({ number: outbox.first(lane), offset: 0 }));
    this.#sent = this.#acknowledged.map((position) => ({ ...position }));
  }

  get hasInFlight(): boolean {
    return LANES.some((lane) => isBefore(this.#acknowledged[lane] as Position, this.#sent[lane] as Position));
  }

  get hasMore(): boolean {
    return LANES.some(this.#hasMoreIn);
  }

  /**
   * Appends records of about `size` bytes in all, from one lane. A packet is of use only once all of it has arrived,
   * so filling it up from a less urgent lane would delay what is in it.
   */
  fill(records: unknown[][], size: number): void {
    const lane = LANES.find(this.#hasMoreIn);
    if (lane !== undefined) this.#fillFrom(lane, records, size);
  }

  /** @returns whether it acknowledges anything new */
  acknowledge(lane: number, position: Position): boolean {
    const known = this.#acknowledged[lane] as Position;
    const isPossible =
      position.number <= this.outbox.first(lane) || this.outbox.at(lane, position.number - 1) !== undefined;
    if (!isPossible || !isBefore(known, position)) return false;
    let bytes = position.offset - known.offset;
    for (let { number } = known; number < position.number; number++)
      bytes += this.outbox.at(lane, number)?.parcel?.bytes.length ?? 0;
    this.#bytesInFlight[lane] = Math.max(0, (this.#bytesInFlight[lane] as number) - bytes);
    this.#acknowledged[lane] = position;
    const probe = this.#probes[lane];
    if (typeof probe === 'object' && !isBefore(position, probe))
      this.#probes[lane] = isBefore(probe, position) ? 'due' : 'needless';
    if (isBefore(this.#sent[lane] as Position, position)) this.#sent[lane] = { ...position };
    this.outbox.acknowledge(lane, position.number);
    return true;
  }

  /** Goes back to send again all that is not acknowledged. */
  rewind(): void {
    for (const lane of LANES) {
      this.#sent[lane] = { ...(this.#acknowledged[lane] as Position) };
      this.#bytesInFlight[lane] = 0;
      this.#probes[lane] = 'due';
    }
  }

  readonly #hasMoreIn = (lane: number): boolean =>
    this.#isOpen(lane) && this.outbox.at(lane, (this.#sent[lane] as Position).number) !== undefined;

  #isOpen(lane: number): boolean {
    const sent = this.#sent[lane] as Position;
    const first = this.outbox.first(lane);
    // Another link may have got further.
    if (sent.number < first) {
      Object.assign(sent, { number: first, offset: 0 });
      this.#probes[lane] = 'due';
    }
    if ((this.#acknowledged[lane] as Position).number < first) this.#acknowledged[lane] = { number: first, offset: 0 };
    if (typeof this.#probes[lane] === 'object') return false;
    return sent.number - first < WINDOW.messages && (this.#bytesInFlight[lane] as number) < WINDOW.bytes;
  }

  #fillFrom(lane: number, records: unknown[][], packetSize: number): void {
    const sent = this.#sent[lane] as Position;
    let room = packetSize;
    let run: unknown[] | undefined;
    while (room > 0 && this.#isOpen(lane)) {
      const entry = this.outbox.at(lane, sent.number);
      if (!entry) break;
      const { parcel } = entry;
      const total = parcel?.bytes.length ?? 0;
      let length = total;
      if (parcel && (sent.offset > 0 || total > packetSize)) {
        const isProbe = this.#probes[lane] === 'due' && entry.wasSent;
        length = Math.max(0, Math.min(total - sent.offset, room - RECORD_OVERHEAD, isProbe ? SMALLEST_PART : total));
        if (length < Math.min(SMALLEST_PART, total - sent.offset)) return;
        this.#probes[lane] = isProbe ? { number: sent.number, offset: sent.offset + length } : 'needless';
        records.push([
          RecordType.part,
          lane,
          sent.number,
          sent.offset,
          total,
          parcel.bytes.subarray(sent.offset, sent.offset + length),
        ]);
        run = undefined;
      } else {
        if (total > room) return;
        if (!run) {
          run = [lane, sent.number];
          records.push(run);
        }
        run.push(parcel ? messageToItem(parcel.message, this.names) : null);
      }
      entry.wasSent = true;
      room -= length + (run ? 1 : RECORD_OVERHEAD);
      (this.#bytesInFlight[lane] as number) += length;
      sent.offset += length;
      if (sent.offset >= total) Object.assign(sent, { number: sent.number + 1, offset: 0 });
    }
  }
}
