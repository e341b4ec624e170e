import { MidgeError } from '../../../runtime/base/errors.ts';
import { formatSize } from '../../../runtime/base/units.ts';
import { MAX_INCOMING } from './peer-exchange.ts';

const SPACE = 0x20;
const QUOTE = 0x22;
const HASH = 0x23;
const OPEN = 0x28;
const CLOSE = 0x29;
const ZERO = 0x30;
const BACKSLASH = 0x5c;

/** Finds where each KQML message ends in a stream, looking at every byte once. */
export class KqmlSplitter {
  #chunks: Buffer[] = [];
  #size = 0;
  #depth = 0;
  #state: 'gap' | 'word' | 'string' | 'count' = 'gap';
  /** The number in a `#N"` so far. */
  #count = 0;
  /** How many of the next bytes to skip: an escaped character, or the body of a counted string. */
  #literal = 0;

  /** Throws if the stream cannot be KQML, after which nothing more of it can be read. */
  *split(chunk: Buffer): Generator<Buffer> {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] as number;
      if (this.#depth === 0 && byte <= SPACE) {
        start = index + 1;
        continue;
      }
      if (this.#depth === 0 && byte !== OPEN) throw new MidgeError('bad-input', 'a KQML message starts with "(".');
      if (++this.#size > MAX_INCOMING)
        throw new MidgeError('too-large', `the message is larger than ${formatSize(MAX_INCOMING)}.`);
      this.#step(byte);
      if (this.#depth > 0) continue;
      const message = Buffer.concat([...this.#chunks, chunk.subarray(start, index + 1)]);
      [this.#chunks, this.#size, start] = [[], 0, index + 1];
      yield message;
    }
    if (start < chunk.length) this.#chunks.push(chunk.subarray(start));
  }

  #step(byte: number): void {
    const state = this.#state;
    if (this.#literal > 0) this.#literal--;
    else if (state === 'string') {
      if (byte === BACKSLASH) this.#literal = 1;
      else if (byte === QUOTE) this.#state = 'gap';
    } else if (state === 'count' && byte >= ZERO && byte <= ZERO + 9) this.#count = this.#count * 10 + byte - ZERO;
    else if (state === 'count' && byte === QUOTE) [this.#literal, this.#state] = [this.#count, 'gap'];
    else if (byte === OPEN || byte === CLOSE || byte <= SPACE) {
      this.#depth += Number(byte === OPEN) - Number(byte === CLOSE);
      this.#state = 'gap';
    } else if (state === 'gap' && byte === HASH) [this.#count, this.#state] = [0, 'count'];
    else this.#state = state === 'gap' && byte === QUOTE ? 'string' : 'word';
  }
}
