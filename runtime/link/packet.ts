import { concatBytes } from '../encoding/bytes.ts';
import { type SessionKeys, seal, TAG_BYTES, unseal } from './noise.ts';

/** The first byte of a packet. One with its top bit set is data, and begins with 15 bits of its nonce. */
export const PacketType = { hello: 1, welcome: 2, nudge: 3, mail: 4 } as const;

const DATA_BIT = 0x8000;
const HEADER_BYTES = 2;
export const DATA_OVERHEAD = HEADER_BYTES + TAG_BYTES;
const REPLAY_WINDOW = 256;

export const NUDGE = Uint8Array.of(PacketType.nudge);

export const isData = (packet: Uint8Array): boolean => (packet[0] ?? 0) >= 0x80;
export const typed = (type: number, body: Uint8Array): Uint8Array => concatBytes(Uint8Array.of(type), body);

/** Encrypts a session's packets. They may be lost or reordered, but none is accepted twice. */
export class PacketCipher {
  #nextNonce = 0;
  #highest = -1;
  /** For each place in the window, the last nonce accepted there. */
  readonly #seen = new Map<number, number>();

  constructor(private readonly keys: SessionKeys) {}

  seal(plaintext: Uint8Array): Uint8Array {
    const nonce = this.#nextNonce++;
    const header = DATA_BIT | (nonce % DATA_BIT);
    return concatBytes(Uint8Array.of(header >> 8, header), seal(this.keys.sending, nonce, plaintext));
  }

  /** @returns the plaintext, or why there is none */
  open(packet: Uint8Array): Uint8Array | 'replayed' | 'forged' {
    const low = (((packet[0] as number) << 8) | (packet[1] ?? 0)) % DATA_BIT;
    // The nonce with these low bits that is nearest to the highest so far.
    const nonce = low + Math.max(0, Math.round((this.#highest - low) / DATA_BIT)) * DATA_BIT;
    let plaintext: Uint8Array;
    try {
      plaintext = unseal(this.keys.receiving, nonce, packet.subarray(HEADER_BYTES));
    } catch {
      return 'forged';
    }
    if (nonce <= this.#highest - REPLAY_WINDOW || this.#seen.get(nonce % REPLAY_WINDOW) === nonce) return 'replayed';
    this.#seen.set(nonce % REPLAY_WINDOW, nonce);
    this.#highest = Math.max(this.#highest, nonce);
    return plaintext;
  }
}
