import { MiB } from '../../base/units.ts';
import { ACK_HISTORY, type Frame, framesBetween, MAX_LINE_PACKET, type Piece } from './frames.ts';

/** The sender never has packets under way whose ids are further apart than this. */
export const PACKET_WINDOW = 64;
const MAX_PIECES = 4096;
/** For all unfinished packets together. Pieces are not yet authenticated, so their memory must be bounded. */
const MAX_HELD = 2 * MiB;
const PIECE_OVERHEAD = 64;

interface PartialPacket {
  /** In order of offset. After a resend in another size, they may overlap. */
  readonly pieces: Piece[];
  total: number | undefined;
  held: number;
}

/** Puts packets back together, and notes which frames came. It needs no set-up, so either end may restart at will. */
export class FrameReceiver {
  #latest: number | undefined;
  #missing = 0;
  #isAckDue = false;
  readonly #partials = new Map<number, PartialPacket>();

  /** @returns a packet, if this frame completes one */
  receive(frame: Exclude<Frame, { kind: 'ack' }>): Uint8Array | undefined {
    const step = this.#latest === undefined ? Number.POSITIVE_INFINITY : framesBetween(this.#latest, frame.number);
    if (step === 0 || step > ACK_HISTORY) this.#missing = 2 ** ACK_HISTORY - 1;
    else this.#missing = ((step < ACK_HISTORY ? this.#missing << step : 0) | (2 ** (step - 1) - 1)) >>> 0;
    this.#latest = frame.number;
    this.#isAckDue = true;
    return frame.kind === 'packet' ? frame.bytes : this.#add(frame);
  }

  takeAck(): Frame | undefined {
    if (!this.#isAckDue) return undefined;
    this.#isAckDue = false;
    return { kind: 'ack', number: this.#latest as number, missing: this.#missing };
  }

  #add(piece: Piece): Uint8Array | undefined {
    for (const id of this.#partials.keys()) {
      const distance = Math.abs(id - piece.packet);
      if (Math.min(distance, 256 - distance) > PACKET_WINDOW) this.#partials.delete(id);
    }
    const partial = this.#partials.get(piece.packet) ?? { pieces: [], total: undefined, held: 0 };
    const { pieces } = partial;
    const end = piece.offset + piece.bytes.length;
    if (end > MAX_LINE_PACKET) return undefined;
    this.#partials.set(piece.packet, partial);
    pieces.splice(pieces.findLastIndex(({ offset }) => offset <= piece.offset) + 1, 0, piece);
    if (piece.isLast) partial.total = end;
    const packet = joinIfWhole(partial);
    partial.held += piece.bytes.length + PIECE_OVERHEAD;
    if (packet || pieces.length > MAX_PIECES) this.#partials.delete(piece.packet);
    this.#dropOldestIfFull();
    return packet;
  }

  #dropOldestIfFull(): void {
    let held = 0;
    for (const [id, partial] of [...this.#partials].reverse()) {
      held += partial.held;
      if (held > MAX_HELD) this.#partials.delete(id);
    }
  }
}

function joinIfWhole({ pieces, total }: PartialPacket): Uint8Array | undefined {
  if (total === undefined) return undefined;
  let covered = 0;
  for (const { offset, bytes } of pieces) if (offset <= covered) covered = Math.max(covered, offset + bytes.length);
  if (covered < total) return undefined;
  const packet = new Uint8Array(total);
  for (const { offset, bytes } of pieces) if (offset < total) packet.set(bytes.subarray(0, total - offset), offset);
  return packet;
}
