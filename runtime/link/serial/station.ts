import { concatBytes } from '../../encoding/bytes.ts';
import type { Path } from '../transport.ts';
import { FrameReceiver } from './frame-receiver.ts';
import { FrameSender } from './frame-sender.ts';
import { ACK_HISTORY, Kind, MAX_LINE_PACKET, readFrame, writeFrame } from './frames.ts';
import { encodeFrame } from './framing.ts';
import { largestPayload, millisecondsPerByte, packetSizeFor, type Wire } from './wire.ts';

/** On a shared channel each frame starts with a station's number, which has this bit set if the station sent it. */
export const FROM_STATION = 0x80;
export const MAX_STATION = 127;
/** What a frame costs on the channel beyond its data. */
const FRAME_COST = 11;
const LEAST_DATA = 16;
/** A turn frame gives its allowance in units of this many bytes. */
const ALLOWANCE_UNIT = 8;

/** The bytes that one side may send in one turn. */
export const allowanceOn = ({ baud }: Wire): number => Math.floor(1.25 * packetSizeFor(1 / millisecondsPerByte(baud)));

/** One end of the exchange between the gateway and one station. It sends only when it is given the channel. */
export class Station implements Path {
  readonly id: string;
  readonly label: string;
  readonly packetSize: number;
  readonly #receiver = new FrameReceiver();
  readonly #sender: FrameSender;
  #lastTurnAt: number | undefined;
  #timeBetweenTurns = 1000;

  /** @param address the first byte of the frames that this end sends */
  constructor(
    private readonly wire: Wire,
    private readonly address: number,
  ) {
    const number = address & MAX_STATION;
    this.id = `${wire.id}/${number}`;
    this.label = `${wire.label} station ${number}`;
    this.packetSize = packetSizeFor(1 / millisecondsPerByte(wire.baud));
    this.#sender = new FrameSender(largestPayload(wire) - 1, wire.randomBytes);
  }

  get isReady(): boolean {
    return this.#sender.wantsPacket(this.packetSize / 2);
  }

  get isIdle(): boolean {
    return this.#sender.isIdle;
  }

  get slack(): number {
    return 3 * this.#timeBetweenTurns;
  }

  get lossRate(): number {
    return this.#sender.lossRate;
  }

  send(packet: Uint8Array): void {
    if (packet.length <= MAX_LINE_PACKET) this.#sender.add(packet);
  }

  /** @returns the allowance in the frame, if it is the one that ends the other side's turn */
  receive(payload: Uint8Array): number | undefined {
    const [first = 0, second = 0] = payload;
    if (first >> 6 === Kind.turn) return (((first & 0x3f) << 8) | second) * ALLOWANCE_UNIT;
    const frame = readFrame(payload);
    if (frame?.kind === 'ack') this.#sender.acknowledge(frame.number, frame.missing);
    const packet = frame && frame.kind !== 'ack' ? this.#receiver.receive(frame) : undefined;
    if (packet) this.wire.events.packet(this, packet);
    return undefined;
  }

  /**
   * Sends up to `allowance` bytes, and then hands the channel over with `grant`.
   * @returns how many bytes were written, and whether any of them were more than the handover
   */
  takeTurn(allowance: number, grant: number): { readonly bytes: number; readonly wasBusy: boolean } {
    const now = this.wire.clock.monotonic();
    const gap = now - (this.#lastTurnAt ?? now);
    this.#timeBetweenTurns = Math.max(Math.min(gap, 60_000), 0.9 * this.#timeBetweenTurns);
    this.#lastTurnAt = now;
    // The other side has had its turn, so what it has not acknowledged is lost.
    this.#sender.giveUpOnSent();

    let bytes = 0;
    const write = (payload: Uint8Array): void => {
      const frame = encodeFrame(concatBytes(Uint8Array.of(this.address), payload), bytes === 0);
      bytes += frame.length;
      this.wire.write(frame);
    };
    const ack = this.#receiver.takeAck();
    if (ack) write(writeFrame(ack));
    for (let count = 0; count < ACK_HISTORY && allowance - bytes >= FRAME_COST + LEAST_DATA; count++) {
      const frame = this.#sender.take(now, allowance - bytes - FRAME_COST);
      if (!frame) break;
      write(writeFrame(frame));
    }
    const wasBusy = bytes > 0;
    const units = Math.floor(grant / ALLOWANCE_UNIT);
    write(Uint8Array.of((Kind.turn << 6) | (units >> 8), units));
    if (this.isReady) this.wire.events.ready(this);
    return { bytes, wasBusy };
  }
}
