import { viewOf } from '../../encoding/bytes.ts';

/* What goes in a frame. Its first two bytes are a kind (2 bits) and a frame number (14 bits). */

export const FRAME_NUMBERS = 1 << 14;
export const Kind = { packet: 0, piece: 1, ack: 2, turn: 3 } as const;
export const WHOLE_HEADER = 2;
export const PIECE_HEADER = 5;
export const ACK_HISTORY = 32;
const LAST_PIECE = 0x8000;
/** A piece's offset has 15 bits. */
export const MAX_LINE_PACKET = LAST_PIECE;

export interface Piece {
  readonly packet: number;
  readonly offset: number;
  readonly isLast: boolean;
  readonly bytes: Uint8Array;
}

export type Frame =
  | { readonly kind: 'packet'; readonly number: number; readonly bytes: Uint8Array }
  | ({ readonly kind: 'piece'; readonly number: number } & Piece)
  /** Bit n of `missing` is set if the frame n + 1 before this one did not arrive. */
  | { readonly kind: 'ack'; readonly number: number; readonly missing: number };

export function writeFrame(frame: Frame): Uint8Array {
  const headerLength = frame.kind === 'piece' ? PIECE_HEADER : WHOLE_HEADER;
  const bodyLength = frame.kind === 'ack' ? (frame.missing === 0 ? 0 : 4) : frame.bytes.length;
  const bytes = new Uint8Array(headerLength + bodyLength);
  const view = viewOf(bytes);
  view.setUint16(0, Kind[frame.kind] * FRAME_NUMBERS + frame.number);
  if (frame.kind === 'piece') {
    view.setUint8(2, frame.packet);
    view.setUint16(3, frame.offset + (frame.isLast ? LAST_PIECE : 0));
  }
  if (frame.kind !== 'ack') bytes.set(frame.bytes, headerLength);
  else if (bodyLength > 0) view.setUint32(2, frame.missing);
  return bytes;
}

export function readFrame(bytes: Uint8Array): Frame | undefined {
  if (bytes.length < WHOLE_HEADER) return undefined;
  const view = viewOf(bytes);
  const kind = view.getUint8(0) >> 6;
  const number = view.getUint16(0) % FRAME_NUMBERS;
  if (kind === Kind.packet) return { kind: 'packet', number, bytes: bytes.subarray(WHOLE_HEADER) };
  if (kind === Kind.ack) return { kind: 'ack', number, missing: bytes.length >= 6 ? view.getUint32(2) : 0 };
  if (kind !== Kind.piece || bytes.length <= PIECE_HEADER) return undefined;
  const place = view.getUint16(3);
  const piece = { packet: view.getUint8(2), offset: place % LAST_PIECE, isLast: place >= LAST_PIECE };
  return { kind: 'piece', number, ...piece, bytes: bytes.subarray(PIECE_HEADER) };
}

/** How many frames `later` comes after `earlier`, allowing for the numbers wrapping around. */
export const framesBetween = (earlier: number, later: number): number =>
  (later - earlier + FRAME_NUMBERS) % FRAME_NUMBERS;
