import { refuse } from '../base/errors.ts';
import { decodeUtf8 } from './charset.ts';
import { type Expression, textOf } from './expression.ts';

/* The tokens of FIPA SC00069. */

export const END = 0x01;
export const WORD = 0x10;
export const STRING = 0x14;
/** Bytes follow, after a length of this many bytes. */
export const LENGTH_SIZES = new Map([
  [0x16, 1],
  [0x17, 2],
  [0x19, 4],
]);
/** What each half of a byte stands for in a number. Zero is padding. */
export const DIGITS = ' 0123456789 +E-.';

const MAX_NESTING = 64;
const FROM_CODE_TABLE = [0x11, 0x15, 0x18];

export class BitReader {
  #position = 0;

  constructor(private readonly source: Uint8Array) {}

  get isDone(): boolean {
    return this.#position === this.source.length;
  }

  byte(): number {
    return this.source[this.#position++] ?? refuse('the message is cut short.');
  }

  /** Moves past the next byte if it is this one. */
  takes(code: number): boolean {
    const isNext = this.source[this.#position] === code;
    if (isNext) this.#position++;
    return isNext;
  }

  unexpected(): never {
    return refuse(`byte ${this.#position} is not what a bit-efficient message has there.`);
  }

  /** A word, a number, a string, or bytes. */
  token(code = this.byte()): string | Uint8Array {
    if (code === WORD || code === STRING) {
      const end = this.source.indexOf(0, this.#position);
      const text = decodeUtf8(this.#bytes((end < 0 ? this.source.length : end) - this.#position));
      this.byte();
      return text;
    }
    if (code === 0x12 || code === 0x13) return this.#number();
    if (FROM_CODE_TABLE.includes(code)) refuse('code tables are not supported. Send the message without them.');
    const size = LENGTH_SIZES.get(code) ?? this.unexpected();
    return new Uint8Array(this.#bytes(this.#bytes(size).reduce((length, byte) => length * 256 + byte, 0)));
  }

  text(code?: number): string {
    const token = this.token(code);
    return typeof token === 'string' ? token : decodeUtf8(token);
  }

  /** A BinExpression, as text. A bracket's code may also say what kind of token follows it. */
  expression(): string {
    this.takes(0xff);
    const open: Expression[][] = [[]];
    do {
      const code = this.byte();
      if (code >= 0x60 && open.push([]) > MAX_NESTING) refuse(`it is nested more than ${MAX_NESTING} deep.`);
      if (code >= 0x40 && code < 0x60) {
        const list = open.pop() as Expression[];
        (open.at(-1) ?? this.unexpected()).push(list);
      }
      if (code < 0x40) open.at(-1)?.push(this.text(code));
      else if (code & 0x10) open.at(-1)?.push(this.text((code & 0xf) === 8 ? 0x19 : code & 0x1f));
    } while (open.length > 1);
    return (open[0] as Expression[]).map((item) => textOf(item)).join(' ');
  }

  /** As a DateTimeToken. */
  date(): string {
    const code = this.byte();
    const sign = ((code & 0xf8) === 0x20 ? ['', '+', '-'][code & 3] : undefined) ?? this.unexpected();
    const digits = Array.from(this.#bytes(9), digitsOf).join('');
    const zone = code & 4 ? String.fromCharCode(this.byte()) : '';
    return `${sign}${digits.slice(0, 8)}T${digits.slice(8)}${zone}`;
  }

  #number(): string {
    for (let digits = ''; ; ) {
      const byte = this.byte();
      digits += digitsOf(byte);
      if ((byte & 0xf) === 0) return digits;
    }
  }

  #bytes(length: number): Uint8Array {
    if (length > this.source.length - this.#position) refuse('the message is cut short.');
    this.#position += length;
    return this.source.subarray(this.#position - length, this.#position);
  }
}

const digitsOf = (byte: number): string => `${DIGITS[byte >> 4]}${DIGITS[byte & 0xf]}`.trim();
