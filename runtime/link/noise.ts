import { chacha20poly1305 } from '@noble/ciphers/chacha.js';
import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { concatBytes, NO_BYTES, utf8, viewOf } from '../encoding/bytes.ts';

/* The Noise Protocol Framework, revision 34, with 25519, ChaChaPoly and SHA256. */

export interface KeyPair {
  readonly publicKey: Uint8Array;
  /** X25519. Throws if the other key is of small order. */
  agree(otherPublicKey: Uint8Array): Uint8Array;
}
export type KeyPairFrom = (secretKey: Uint8Array) => KeyPair;

type Token = 'e' | 's' | 'ee' | 'es' | 'se' | 'ss';

/** §7.4 and §7.5. In both, the initiator knows the responder's key beforehand. */
const PATTERNS = {
  IK: [
    ['e', 'es', 's', 'ss'],
    ['e', 'ee', 'se'],
  ],
  X: [['e', 'es', 's', 'ss']],
} satisfies Record<string, Token[][]>;

export const KEY_BYTES = 32;
export const TAG_BYTES = 16;

function cipherFor(key: Uint8Array, nonce: number, associated: Uint8Array): ReturnType<typeof chacha20poly1305> {
  const iv = new Uint8Array(12);
  viewOf(iv).setBigUint64(4, BigInt(nonce), true);
  return chacha20poly1305(key, iv, associated);
}

export const seal = (key: Uint8Array, nonce: number, plaintext: Uint8Array, associated = NO_BYTES): Uint8Array =>
  cipherFor(key, nonce, associated).encrypt(plaintext);

/** Throws unless the ciphertext is authentic. */
export const unseal = (key: Uint8Array, nonce: number, ciphertext: Uint8Array, associated = NO_BYTES): Uint8Array =>
  cipherFor(key, nonce, associated).decrypt(ciphertext);

export interface HandshakeOptions {
  readonly pattern: keyof typeof PATTERNS;
  readonly prologue: Uint8Array;
  readonly own: KeyPair;
  /** Given by the initiator, and only by it. */
  readonly responderKey?: Uint8Array;
  newEphemeral(): KeyPair;
}

export interface SessionKeys {
  readonly sending: Uint8Array;
  readonly receiving: Uint8Array;
}

/** §5.2 and §5.3, as one value, so that it can be rolled back after a message that fails to read. */
interface State {
  chainingKey: Uint8Array;
  hash: Uint8Array;
  key: Uint8Array;
  nonce: number;
  step: number;
  ephemeral?: KeyPair;
  remoteEphemeral: Uint8Array;
  remoteKey: Uint8Array;
}

export class Handshake {
  #state: State;
  readonly #isInitiator: boolean;

  constructor(private readonly options: HandshakeOptions) {
    const { pattern, prologue, own, responderKey } = options;
    const hash = new Uint8Array(32);
    hash.set(utf8(`Noise_${pattern}_25519_ChaChaPoly_SHA256`));
    this.#isInitiator = responderKey !== undefined;
    const remoteKey = responderKey ?? NO_BYTES;
    this.#state = { chainingKey: hash, hash, key: NO_BYTES, nonce: 0, step: 0, remoteEphemeral: NO_BYTES, remoteKey };
    this.#mixHash(prologue);
    this.#mixHash(responderKey ?? own.publicKey);
  }

  get remoteKey(): Uint8Array {
    return this.#state.remoteKey;
  }

  write(payload: Uint8Array): Uint8Array {
    const parts: Uint8Array[] = [];
    for (const token of this.#nextTokens()) {
      if (token === 'e') {
        this.#state.ephemeral = this.options.newEphemeral();
        parts.push(this.#mixHash(this.#state.ephemeral.publicKey));
      } else if (token === 's') parts.push(this.#encrypt(this.options.own.publicKey));
      else this.#mixAgreement(token);
    }
    return concatBytes(...parts, this.#encrypt(payload));
  }

  /** @returns the payload, or undefined, with the handshake left as it was, if the message is not authentic */
  read(message: Uint8Array): Uint8Array | undefined {
    const before = { ...this.#state };
    let position = 0;
    const take = (length: number): Uint8Array => {
      position += length;
      return Uint8Array.from(message.subarray(position - length, position));
    };
    try {
      for (const token of this.#nextTokens()) {
        if (token === 'e') this.#state.remoteEphemeral = this.#mixHash(take(KEY_BYTES));
        else if (token === 's') this.#state.remoteKey = this.#decrypt(take(KEY_BYTES + TAG_BYTES));
        else this.#mixAgreement(token);
      }
      return this.#decrypt(message.subarray(position));
    } catch {
      this.#state = before;
      return undefined;
    }
  }

  split(): SessionKeys {
    const [first, second] = deriveTwo(this.#state.chainingKey, NO_BYTES);
    return this.#isInitiator ? { sending: first, receiving: second } : { sending: second, receiving: first };
  }

  #nextTokens(): readonly Token[] {
    return PATTERNS[this.options.pattern][this.#state.step++] as Token[];
  }

  #mixHash(data: Uint8Array): Uint8Array {
    this.#state.hash = sha256.create().update(this.#state.hash).update(data).digest();
    return data;
  }

  /** A token's first letter is the initiator's key, and its second the responder's. */
  #mixAgreement(token: Token): void {
    const state = this.#state;
    const [ours, theirs] = this.#isInitiator ? [token[0], token[1]] : [token[1], token[0]];
    const keyPair = ours === 'e' ? (state.ephemeral as KeyPair) : this.options.own;
    const secret = keyPair.agree(theirs === 'e' ? state.remoteEphemeral : state.remoteKey);
    [state.chainingKey, state.key] = deriveTwo(state.chainingKey, secret);
    state.nonce = 0;
  }

  #encrypt(plaintext: Uint8Array): Uint8Array {
    return this.#mixHash(seal(this.#state.key, this.#state.nonce++, plaintext, this.#state.hash));
  }

  #decrypt(ciphertext: Uint8Array): Uint8Array {
    const plaintext = unseal(this.#state.key, this.#state.nonce++, ciphertext, this.#state.hash);
    this.#mixHash(ciphertext);
    return plaintext;
  }
}

/** HKDF with two outputs, §4.3. */
function deriveTwo(chainingKey: Uint8Array, material: Uint8Array): [Uint8Array, Uint8Array] {
  const key = hmac(sha256, chainingKey, material);
  const first = hmac(sha256, key, Uint8Array.of(1));
  return [first, hmac(sha256, key, Uint8Array.of(...first, 2))];
}
