import { Alarm } from '../../base/clock.ts';
import { RoundTrip } from '../round-trip.ts';
import type { Path } from '../transport.ts';
import { FrameReceiver } from './frame-receiver.ts';
import { FrameSender, type SentFrame } from './frame-sender.ts';
import { type Frame, MAX_LINE_PACKET, readFrame, writeFrame } from './frames.ts';
import { encodeFrame, FrameDecoder } from './framing.ts';
import { largestPayload, millisecondsPerByte, packetSizeFor, type Wire, type WireProtocol } from './wire.ts';

/** The next frame is written this long before the last one has left, so that a late timer leaves no gap. */
const LEAD = 6;
/** Each acknowledgement lets the best rate seen fade by this much, so that a line that has slowed is noticed. */
const RATE_MEMORY = 0.995;

/**
 * A full-duplex byte stream between two nodes. It writes no faster than the line carries, so that nothing queues in
 * a driver or a modem, where an urgent message could not overtake it.
 */
export class Line implements Path, WireProtocol {
  readonly id: string;
  readonly label: string;
  readonly #decoder = new FrameDecoder();
  readonly #receiver = new FrameReceiver();
  readonly #sender: FrameSender;
  readonly #roundTrip = new RoundTrip(1000, 50, 4);
  readonly #pacer: Alarm;
  readonly #timeout: Alarm;
  readonly #byteTime: number;
  /** When all that has been written will have left. */
  #busyUntil = Number.NEGATIVE_INFINITY;
  #lastAckAt = Number.NEGATIVE_INFINITY;
  #shortestTrip = Number.POSITIVE_INFINITY;
  /** Bytes a millisecond. */
  #bestRate = 0;
  #isClosed = false;

  constructor(private readonly wire: Wire) {
    this.id = wire.id;
    this.label = wire.label;
    this.#byteTime = millisecondsPerByte(wire.baud);
    this.#sender = new FrameSender(largestPayload(wire), wire.randomBytes);
    this.#pacer = new Alarm(wire.clock, () => this.#pump());
    this.#timeout = new Alarm(wire.clock, () => this.#onTimeout());
    wire.events.up(this);
  }

  get packetSize(): number {
    return packetSizeFor(Math.min(this.#bestRate, 1 / this.#byteTime));
  }

  get isReady(): boolean {
    return !this.#isClosed && this.#sender.wantsPacket(0) && this.#isWindowOpen && !this.#pacer.isSet;
  }

  get isIdle(): boolean {
    return this.#sender.isIdle;
  }

  get slack(): number {
    return this.#roundTrip.timeout + (2 * this.packetSize * this.#byteTime) / Math.max(0.25, 1 - this.lossRate);
  }

  get lossRate(): number {
    return this.#sender.lossRate;
  }

  send(packet: Uint8Array): void {
    if (this.#isClosed || packet.length > MAX_LINE_PACKET) return;
    this.#sender.add(packet);
    this.#pump();
  }

  receive(chunk: Uint8Array): void {
    this.#decoder.push(chunk, (payload) => {
      const frame = readFrame(payload);
      if (frame?.kind === 'ack') this.#onAck(this.#sender.acknowledge(frame.number, frame.missing));
      const packet = frame && frame.kind !== 'ack' ? this.#receiver.receive(frame) : undefined;
      if (packet) this.wire.events.packet(this, packet);
      this.#pump();
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#pacer.clear();
    this.#timeout.clear();
    this.wire.events.down(this);
  }

  /** Twice the bandwidth-delay product keeps the line full while its rate is learnt, and bounds what can queue. */
  get #isWindowOpen(): boolean {
    const capacity = this.#bestRate > 0 ? this.#bestRate * this.#shortestTrip : 0;
    return this.#sender.bytesInFlight < 2 * capacity + 2 * this.packetSize;
  }

  #pump(): void {
    const { clock, events } = this.wire;
    if (this.#isClosed || this.#pacer.isSet) return;
    for (let now = clock.monotonic(); ; now = clock.monotonic()) {
      if (this.#busyUntil - now > LEAD + 0.5) {
        this.#pacer.set(this.#busyUntil - now - LEAD);
        break;
      }
      const frame =
        this.#receiver.takeAck() ??
        (this.#isWindowOpen ? this.#sender.take(Math.max(now, this.#busyUntil)) : undefined);
      if (!frame) break;
      this.#write(frame, now);
    }
    if (!this.#timeout.isSet) this.#restartTimeout();
    if (this.isReady) events.ready(this);
  }

  #write(frame: Frame, now: number): void {
    const bytes = encodeFrame(writeFrame(frame), now >= this.#busyUntil);
    this.#busyUntil = Math.max(now, this.#busyUntil) + bytes.length * this.#byteTime;
    this.wire.write(bytes);
  }

  #onAck(frame: SentFrame | undefined): void {
    if (!frame) return;
    const now = this.wire.clock.monotonic();
    const trip = Math.max(0.1, now - frame.sentAt);
    const drained = this.#sender.drainedBytes - frame.drainedBefore;
    this.#roundTrip.sample(Math.max(0, trip - this.#timeOnLine(frame)));
    this.#shortestTrip = Math.min(this.#shortestTrip, trip);
    if (!frame.isGivenUp) this.#bestRate = Math.max(this.#bestRate * RATE_MEMORY, drained / trip);
    this.#lastAckAt = now;
    this.#restartTimeout();
  }

  #timeOnLine({ start, end }: SentFrame): number {
    return (end - start) * this.#byteTime;
  }

  #restartTimeout(): void {
    const { oldest } = this.#sender;
    if (!oldest) {
      this.#timeout.clear();
      return;
    }
    // The acknowledgement may itself have to wait behind one of the peer's frames.
    const wait = this.#timeOnLine(oldest) + this.packetSize * this.#byteTime + this.#roundTrip.timeout;
    this.#timeout.set(Math.max(oldest.sentAt, this.#lastAckAt) + wait - this.wire.clock.monotonic());
  }

  #onTimeout(): void {
    this.#roundTrip.backoff.next();
    this.#sender.giveUpOnSent();
    this.#pump();
  }
}
