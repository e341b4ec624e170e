import type { Clock } from '../../base/clock.ts';
import type { RandomBytes } from '../../encoding/bytes.ts';
import type { TransportEvents } from '../transport.ts';
import { framingOverhead, MAX_PAYLOAD } from './framing.ts';

export interface LineSettings {
  /** If it is not known, as behind a serial server, the rate is learnt from acknowledgements. */
  readonly baud?: number;
  /** The most bytes that may be written in one go, for radio modems. */
  readonly maxPacket?: number;
}

/** An open byte stream, and what a protocol on it needs. */
export interface Wire extends LineSettings {
  readonly id: string;
  readonly label: string;
  readonly clock: Clock;
  readonly randomBytes: RandomBytes;
  readonly events: TransportEvents;
  write(bytes: Uint8Array): void;
}

/** Turns one open byte stream into paths. A new one is made each time the stream is opened. */
export interface WireProtocol {
  receive(chunk: Uint8Array): void;
  close(): void;
}

/** A start bit, eight data bits and a stop bit. */
export const millisecondsPerByte = (baud: number | undefined): number => (baud ? 10_000 / baud : 0);

export function largestPayload({ maxPacket = Number.POSITIVE_INFINITY }: LineSettings): number {
  return Math.min(MAX_PAYLOAD, maxPacket - framingOverhead(Math.min(maxPacket, MAX_PAYLOAD)));
}

/** A fifth of a second of line time, which is the longest that an urgent message then waits behind another. */
export function packetSizeFor(bytesPerMillisecond: number): number {
  return Math.floor(Math.min(16_384, Math.max(400, bytesPerMillisecond * 200)));
}
