import { messageToItem, type NameWriter } from '../acl/cbor-form.ts';
import { MiB } from '../base/units.ts';
import { LANES, type Sendable } from './outbox.ts';
import { RecordType } from './records.ts';

/** A position in a lane: a message, and how many of its bytes come before it. */
interface Position {
  number: number;
  offset: number;
}

/** How far one lane has been sent and acknowledged. */
interface Progress {
  readonly lane: number;
  sent: Position;
  acknowledged: Position;
  bytesInFlight: number;
  /**
   * The peer may hold any amount of a large message that was sent before, and more may be on its way. So only probes
   * of it go, one at a time, until an acknowledgement shows that the peer has nothing beyond one. While a probe is in
   * flight, this is the position at which it ends.
   */
  probe: 'due' | 'needless' | Position;
}

/** The most that may be sent in a lane and not yet acknowledged. */
const WINDOW = { messages: 4096, bytes: 2 * MiB };
const RECORD_OVERHEAD = 16;
/** It is not worth starting a part in less room. */
const SMALLEST_PART = 96;

const isBefore = (a: Position, b: Position): boolean =>
  a.number < b.number || (a.number === b.number && a.offset < b.offset);

/** Walks an outbox, most urgent lane first, turning messages into records and splitting those that are too large. */
export class Packer {
  readonly #lanes: readonly Progress[];

  constructor(
    private readonly outbox: Sendable,
    private readonly names?: NameWriter,
  ) {
    this.#lanes = LANES.map((lane) => {
      const start = { number: outbox.first(lane), offset: 0 };
      return { lane, sent: { ...start }, acknowledged: start, bytesInFlight: 0, probe: 'due' };
    });
  }

  get hasInFlight(): boolean {
    return this.#lanes.some(({ acknowledged, sent }) => isBefore(acknowledged, sent));
  }

  get hasMore(): boolean {
    return this.#lanes.some(this.#hasMoreIn);
  }

  /**
   * Appends records of about `size` bytes in all, from one lane. A packet is of use only once all of it has arrived,
   * so filling it up from a less urgent lane would delay what is in it.
   */
  fill(records: unknown[][], size: number): void {
    const progress = this.#lanes.find(this.#hasMoreIn);
    if (progress) this.#fillFrom(progress, records, size);
  }

  /** @returns whether it acknowledges anything new */
  acknowledge(lane: number, position: Position): boolean {
    const progress = this.#lanes[lane] as Progress;
    const { acknowledged: known, probe } = progress;
    const isPossible =
      position.number <= this.outbox.first(lane) || this.outbox.at(lane, position.number - 1) !== undefined;
    if (!isPossible || !isBefore(known, position)) return false;
    let bytes = position.offset - known.offset;
    for (let { number } = known; number < position.number; number++)
      bytes += this.outbox.at(lane, number)?.parcel?.bytes.length ?? 0;
    progress.bytesInFlight = Math.max(0, progress.bytesInFlight - bytes);
    progress.acknowledged = position;
    if (typeof probe === 'object' && !isBefore(position, probe))
      progress.probe = isBefore(probe, position) ? 'due' : 'needless';
    if (isBefore(progress.sent, position)) progress.sent = { ...position };
    this.outbox.acknowledge(lane, position.number);
    return true;
  }

  /** Goes back to send again all that is not acknowledged. */
  rewind(): void {
    for (const progress of this.#lanes) {
      progress.sent = { ...progress.acknowledged };
      progress.bytesInFlight = 0;
      progress.probe = 'due';
    }
  }

  readonly #hasMoreIn = (progress: Progress): boolean =>
    this.#isOpen(progress) && this.outbox.at(progress.lane, progress.sent.number) !== undefined;

  #isOpen(progress: Progress): boolean {
    const { lane, sent } = progress;
    const first = this.outbox.first(lane);
    // Another link may have got further.
    if (sent.number < first) {
      Object.assign(sent, { number: first, offset: 0 });
      progress.probe = 'due';
    }
    if (progress.acknowledged.number < first) progress.acknowledged = { number: first, offset: 0 };
    if (typeof progress.probe === 'object') return false;
    return sent.number - first < WINDOW.messages && progress.bytesInFlight < WINDOW.bytes;
  }

  #fillFrom(progress: Progress, records: unknown[][], packetSize: number): void {
    const { lane, sent } = progress;
    let room = packetSize;
    let run: unknown[] | undefined;
    while (room > 0 && this.#isOpen(progress)) {
      const entry = this.outbox.at(lane, sent.number);
      if (!entry) break;
      const { parcel } = entry;
      const total = parcel?.bytes.length ?? 0;
      let length = total;
      if (parcel && (sent.offset > 0 || total > packetSize)) {
        const isProbe = progress.probe === 'due' && entry.wasSent;
        length = Math.max(0, Math.min(total - sent.offset, room - RECORD_OVERHEAD, isProbe ? SMALLEST_PART : total));
        if (length < Math.min(SMALLEST_PART, total - sent.offset)) return;
        progress.probe = isProbe ? { number: sent.number, offset: sent.offset + length } : 'needless';
        const bytes = parcel.bytes.subarray(sent.offset, sent.offset + length);
        records.push([RecordType.part, lane, sent.number, sent.offset, total, bytes]);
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
      progress.bytesInFlight += length;
      sent.offset += length;
      if (sent.offset >= total) Object.assign(sent, { number: sent.number + 1, offset: 0 });
    }
  }
}
