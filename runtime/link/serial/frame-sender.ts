import type { RandomBytes } from '../../encoding/bytes.ts';
import { PACKET_WINDOW } from './frame-receiver.ts';
import { ACK_HISTORY, FRAME_NUMBERS, type Frame, framesBetween, PIECE_HEADER, WHOLE_HEADER } from './frames.ts';

/** What a frame costs beyond its data, in bytes. */
const FRAME_COST = 10;
const SMALLEST_DATA = 16;
/** The loss statistics decay by this factor with each frame. */
const DECAY = 0.99;
const MAX_FRAMES_IN_FLIGHT = 2048;
const SILENCES_BEFORE_ABSENT = 10;

/** Some of a packet's bytes that have yet to get across. */
interface Segment {
  /** Counts up from the line's start. Its low byte is the packet's id on the line. */
  readonly packet: number;
  readonly bytes: Uint8Array;
  readonly start: number;
  readonly end: number;
}

export interface SentFrame extends Segment {
  readonly number: number;
  readonly sentAt: number;
  /** How many bytes had been delivered or lost when it was sent. */
  readonly drainedBefore: number;
  /** It is overdue, and its bytes have been queued again. */
  isGivenUp: boolean;
}

/** Selective resend. A frame's number is never used again, so lost bytes can go again in frames of a better size. */
export class FrameSender {
  drainedBytes = 0;
  bytesInFlight = 0;
  #waiting: Segment[] = [];
  #sent: SentFrame[] = [];
  #nextPacket: number;
  #nextNumber: number;
  #losses = 0;
  #frames = 0;
  #exposure = 0;
  #hasBeenAcknowledged = false;
  /** How many times in a row frames have been given up on. */
  #silences = 0;

  /** @param largestFrame in bytes, before framing */
  constructor(
    private readonly largestFrame: number,
    randomBytes: RandomBytes,
  ) {
    // Random, so that frames from before a restart are not taken for these.
    const [a = 0, b = 0, c = 0] = randomBytes(3);
    this.#nextNumber = ((a << 8) | b) % FRAME_NUMBERS;
    this.#nextPacket = c;
  }

  get hasWaiting(): boolean {
    return this.#waiting.length > 0 && this.#sent.length < MAX_FRAMES_IN_FLIGHT;
  }

  get isIdle(): boolean {
    return this.#waiting.length === 0 && this.bytesInFlight === 0;
  }

  /** Whether to add another packet, given how many bytes may be waiting. */
  wantsPacket(backlog: number): boolean {
    const waitingBytes = this.#waiting.reduce((sum, { start, end }) => sum + end - start, 0);
    const isRecent = ({ packet }: Segment): boolean => this.#nextPacket - packet < PACKET_WINDOW;
    return (
      waitingBytes <= backlog &&
      this.#waiting.every(isRecent) &&
      this.#sent.every((frame) => frame.isGivenUp || isRecent(frame))
    );
  }

  get oldest(): SentFrame | undefined {
    return this.#sent.find(({ isGivenUp }) => !isGivenUp);
  }

  get lossRate(): number {
    return this.#frames > 0 ? Math.min(1, this.#losses / this.#frames) : 0;
  }

  /** The size that gets most across: larger frames spread their cost, and smaller ones are hit less often. */
  get frameSize(): number {
    const best = this.#losses > 0 ? Math.sqrt((FRAME_COST * this.#exposure) / this.#losses) : Number.POSITIVE_INFINITY;
    return Math.floor(Math.min(this.largestFrame - PIECE_HEADER, Math.max(SMALLEST_DATA, best)));
  }

  add(bytes: Uint8Array): void {
    this.#waiting.push({ packet: this.#nextPacket++, bytes, start: 0, end: bytes.length });
  }

  /** @param room the most data that the frame may carry */
  take(now: number, room = Number.POSITIVE_INFINITY): Frame | undefined {
    const segment = this.hasWaiting ? this.#waiting.shift() : undefined;
    if (!segment) return undefined;
    const { packet, bytes, start } = segment;
    const length = segment.end - start;
    const size = Math.min(room, this.frameSize);
    const isWhole = length === bytes.length && length <= size + PIECE_HEADER - WHOLE_HEADER;
    // Equal pieces, so that the last is not a wasteful scrap.
    const end = isWhole ? segment.end : start + Math.ceil(length / Math.ceil(length / size));
    if (end < segment.end) this.#waiting.unshift({ ...segment, start: end });
    const number = this.#nextNumber;
    this.#nextNumber = (number + 1) % FRAME_NUMBERS;
    this.#sent.push({ ...segment, end, number, sentAt: now, drainedBefore: this.drainedBytes, isGivenUp: false });
    this.bytesInFlight += end - start;
    if (isWhole) return { kind: 'packet', number, bytes };
    return {
      kind: 'piece',
      number,
      packet: packet % 256,
      offset: start,
      isLast: end === bytes.length,
      bytes: bytes.subarray(start, end),
    };
  }

  /**
   * A line keeps order, so an acknowledgement also settles the fate of every frame before its own.
   * @returns the frame that it is for
   */
  acknowledge(number: number, missing: number): SentFrame | undefined {
    const settled = this.#sent.splice(0, this.#sent.findIndex((frame) => frame.number === number) + 1);
    if (settled.length === 0) return undefined;
    for (const frame of settled) {
      const age = framesBetween(frame.number, number);
      const hasArrived = age === 0 || (age <= ACK_HISTORY && ((missing >>> (age - 1)) & 1) === 0);
      if (!frame.isGivenUp) this.#settle(frame, hasArrived);
      else if (hasArrived) this.#cancelResend(frame);
    }
    // Frames lost before the peer first answered were not lost to noise.
    if (!this.#hasBeenAcknowledged) this.#forgetLosses();
    this.#hasBeenAcknowledged = true;
    this.#silences = 0;
    return settled.at(-1);
  }

  /** Nothing has been heard for too long. The frames stay listed, in case their acknowledgement is only late. */
  giveUpOnSent(): void {
    if (this.bytesInFlight > 0 && ++this.#silences >= SILENCES_BEFORE_ABSENT) this.#clear();
    for (const frame of this.#sent) {
      if (!frame.isGivenUp) this.#settle(frame, false);
      frame.isGivenUp = true;
    }
    this.#sent = this.#sent.slice(-MAX_FRAMES_IN_FLIGHT / 2);
  }

  /** For when the peer is absent. The session still has the messages, and these losses were not noise. */
  #clear(): void {
    this.#waiting = [];
    this.#sent = [];
    this.bytesInFlight = this.#silences = 0;
    this.#hasBeenAcknowledged = false;
    this.#forgetLosses();
  }

  #forgetLosses(): void {
    this.#losses = this.#frames = this.#exposure = 0;
  }

  #settle(frame: SentFrame, hasArrived: boolean): void {
    const { packet, bytes, start, end } = frame;
    this.bytesInFlight -= end - start;
    this.drainedBytes += end - start;
    this.#frames = this.#frames * DECAY + 1;
    this.#losses = this.#losses * DECAY + Number(!hasArrived);
    // On average, a lost frame was hit half way through.
    this.#exposure = this.#exposure * DECAY + (end - start + FRAME_COST) / (hasArrived ? 1 : 2);
    if (hasArrived) return;
    const place = this.#waiting.findLastIndex((other) => other.packet <= packet) + 1;
    this.#waiting.splice(place, 0, { packet, bytes, start, end });
  }

  #cancelResend({ packet, start, end }: SentFrame): void {
    this.#losses = Math.max(0, this.#losses - 1);
    this.#waiting = this.#waiting.filter((other) => other.packet !== packet || other.start < start || other.end > end);
  }
}
