import { unsigned } from './wasm-format.ts';

/** LEB128 may be padded, so a size can be filled in once it is known. */
const SIZE_BYTES = 3;

/** Writes a part of a module into one buffer, which is far faster than joining its thousands of pieces. */
export class Writer {
  readonly #bytes: Uint8Array;
  #position = 0;

  constructor(capacity: number) {
    this.#bytes = new Uint8Array(capacity);
  }

  get written(): Uint8Array {
    return this.#bytes.subarray(0, this.#position);
  }

  put(bytes: ArrayLike<number>): void {
    this.#bytes.set(bytes, this.#position);
    this.#position += bytes.length;
  }

  unsigned(number: number): void {
    this.put(unsigned(number));
  }

  /** Puts the count of the bytes that `write` writes in front of them. */
  sized(write: () => void): void {
    const start = this.#position;
    this.#position += SIZE_BYTES;
    write();
    const size = this.#position - start - SIZE_BYTES;
    this.#bytes.set([(size & 0x7f) | 0x80, ((size >> 7) & 0x7f) | 0x80, size >> 14], start);
  }
}
