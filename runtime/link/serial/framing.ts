import { concatBytes } from '../../encoding/bytes.ts';

/*
 * Frames on a byte stream: the payload and a CRC, with Consistent Overhead Byte Stuffing (Cheshire and Baker, 1999)
 * so that a zero byte can end each one. Whatever noise does to one frame, the next starts clean.
 */

const CRC_BYTES = 2;
const LONGEST_BLOCK = 0xff;
export const MAX_PAYLOAD = 4096;
const MAX_STUFFED = MAX_PAYLOAD + 64;

/** CRC-16/IBM-3740. It need only catch noise: what it misses, the session's authentication does not. */
const CRC_TABLE = Uint16Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 8;
  for (let bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  return crc;
});

export function crc16(bytes: Uint8Array): number {
  let crc = 0xffff;
  for (const byte of bytes) crc = ((crc << 8) & 0xffff) ^ (CRC_TABLE[(crc >> 8) ^ byte] as number);
  return crc;
}

/** The most that framing adds to a payload of this length: the CRC, the stuffing and a zero at each end. */
export const framingOverhead = (length: number): number => CRC_BYTES + Math.ceil((length + CRC_BYTES + 1) / 254) + 2;

/** @param afterSilence begins with a zero too, which ends any noise that came while the line was quiet */
export function encodeFrame(payload: Uint8Array, afterSilence: boolean): Uint8Array {
  const crc = crc16(payload);
  const frame = new Uint8Array(payload.length + framingOverhead(payload.length));
  let blockStart = Number(afterSilence);
  let position = blockStart + 1;
  for (const byte of concatBytes(payload, Uint8Array.of(crc >> 8, crc))) {
    if (byte !== 0) frame[position++] = byte;
    if (byte !== 0 && position - blockStart < LONGEST_BLOCK) continue;
    frame[blockStart] = position - blockStart;
    blockStart = position++;
  }
  frame[blockStart] = position - blockStart;
  return frame.subarray(0, position + 1);
}

/** Finds the frames in a stream. It holds at most one, however much comes without a zero. */
export class FrameDecoder {
  readonly #stuffed = new Uint8Array(MAX_STUFFED);
  #length = 0;

  push(chunk: Uint8Array, onPayload: (payload: Uint8Array) => void): void {
    for (const byte of chunk) {
      if (byte !== 0) {
        // Past the end of the buffer this stores nothing, and the length marks the frame as too long.
        this.#stuffed[this.#length++] = byte;
        continue;
      }
      const length = this.#length;
      this.#length = 0;
      if (length === 0) continue;
      const payload = length <= MAX_STUFFED ? unstuff(this.#stuffed.subarray(0, length)) : undefined;
      if (payload) onPayload(payload);
    }
  }
}

function unstuff(stuffed: Uint8Array): Uint8Array | undefined {
  const plain = new Uint8Array(stuffed.length);
  let length = 0;
  for (let position = 0; position < stuffed.length; ) {
    const block = stuffed[position] as number;
    if (position + block > stuffed.length) return undefined;
    plain.set(stuffed.subarray(position + 1, position + block), length);
    position += block;
    length += block < LONGEST_BLOCK && position < stuffed.length ? block : block - 1;
  }
  // Over a payload and its own CRC, the CRC is zero.
  return length > CRC_BYTES && crc16(plain.subarray(0, length)) === 0
    ? plain.subarray(0, length - CRC_BYTES)
    : undefined;
}
