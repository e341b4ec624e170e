import { messageToItem, type NameWriter } from '../acl/cbor-form.ts';
import { MiB } from '../base/units.ts';
import { LANES, type Sendable } from './outbox.ts';
import { RecordType } from './records.ts';

/** A place in a lane: a message, and how many of its bytes come before it. */
interface Place {
  number: number;
  offset: number;
}

/** One that has been sent is the place where it ends. */
type Probe = 'due' | 'needless' | Place;

/** The most that may be sent in a lane and not yet acknowledged. */
const WINDOW = { messages: 4096, bytes: 2 * MiB };
const RECORD_OVERHEAD = 16;
/** It is not worth starting a part in less room. */
const SMALLEST_PART = 96;

const isBefore = (a: Place, b: Place): boolean => a.number < b.number || (a.number === b.number && a.offset < b.offset);

/** Walks an outbox, most urgent lane first, turning messages into records and splitting those that are too large. */
export class Packer {
  readonly #sent: Place[];
  readonly #acknowledged: Place[];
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
    this.#sent = this.#acknowledged.map((place) => ({ ...place }));
  }

  get hasInFlight(): boolean {
    return LANES.some((lane) => isBefore(this.#acknowledged[lane] as Place, this.#sent[lane] as Place));
  }

  get hasMore(): boolean {
    return LANES.some(this.#hasMoreIn);
  }

  /**
   * Appends records of about `size` bytes in all, from one lane. A packet is of use only once all of it has arrived,
   * so filling it up from a lesser lane would delay what is in it.
   */
  fill(records: unknown[][], size: number): void {
    const lane = LANES.find(this.#hasMoreIn);
    if (lane !== undefined) this.#fillFrom(lane, records, size);
  }

  /** @returns whether that is news */
  acknowledge(lane: number, place: Place): boolean {
    const known = this.#acknowledged[lane] as Place;
    const isPossible = place.number <= this.outbox.first(lane) || this.outbox.at(lane, place.number - 1) !== undefined;
    if (!isPossible || !isBefore(known, place)) return false;
    let bytes = place.offset - known.offset;
    for (let { number } = known; number < place.number; number++)
      bytes += this.outbox.at(lane, number)?.parcel?.bytes.length ?? 0;
    this.#bytesInFlight[lane] = Math.max(0, (this.#bytesInFlight[lane] as number) - bytes);
    this.#acknowledged[lane] = place;
    const probe = this.#probes[lane];
    if (typeof probe === 'object' && !isBefore(place, probe))
      this.#probes[lane] = isBefore(probe, place) ? 'due' : 'needless';
    if (isBefore(this.#sent[lane] as Place, place)) this.#sent[lane] = { ...place };
    this.outbox.acknowledge(lane, place.number);
    return true;
  }

  /** Goes back to send again all that is not acknowledged. */
  rewind(): void {
    for (const lane of LANES) {
      this.#sent[lane] = { ...(this.#acknowledged[lane] as Place) };
      this.#bytesInFlight[lane] = 0;
      this.#probes[lane] = 'due';
    }
  }

  readonly #hasMoreIn = (lane: number): boolean =>
    this.#isOpen(lane) && this.outbox.at(lane, (this.#sent[lane] as Place).number) !== undefined;

  #isOpen(lane: number): boolean {
    const sent = this.#sent[lane] as Place;
    const first = this.outbox.first(lane);
    // Another link may have got further.
    if (sent.number < first) {
      Object.assign(sent, { number: first, offset: 0 });
      this.#probes[lane] = 'due';
    }
    if ((this.#acknowledged[lane] as Place).number < first) this.#acknowledged[lane] = { number: first, offset: 0 };
    if (typeof this.#probes[lane] === 'object') return false;
    return sent.number - first < WINDOW.messages && (this.#bytesInFlight[lane] as number) < WINDOW.bytes;
  }

  #fillFrom(lane: number, records: unknown[][], packetSize: number): void {
    const sent = this.#sent[lane] as Place;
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
