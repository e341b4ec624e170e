import { MidgeError } from '../base/errors.ts';
import { strictUtf8 } from './bytes.ts';
import { MAX_DEPTH } from './value.ts';

/** Room for the packet and the message that are wrapped around the deepest content. */
const MAX_NESTING = MAX_DEPTH + 8;
const BREAK = 0xff;
const INDEFINITE = -1;

/**
 * Checks that bytes from outside are one well-formed CBOR item (RFC 8949) within Midge's data model, before
 * cbor-x sees them: it would follow tags, accept bad UTF-8 and recurse without limit. Allocates nothing.
 * @returns how many map entries there are, so that the caller can tell whether duplicate keys were merged
 */
export function scanCbor(bytes: Uint8Array): number {
  const scanner = new Scanner(bytes);
  scanner.item(0);
  if (scanner.position < bytes.length) refuse(`${bytes.length - scanner.position} bytes follow its end`);
  return scanner.mapEntries;
}

export function refuse(reason: string): never {
  throw new MidgeError('bad-input', `invalid CBOR: ${reason}.`);
}

class Scanner {
  position = 0;
  mapEntries = 0;

  constructor(private readonly bytes: Uint8Array) {}

  item(depth: number): void {
    const head = this.bytes[this.#skip(1)] as number;
    const major = head >> 5;
    const info = head & 31;
    if (major === 7) {
      this.#simple(info);
      return;
    }
    const argument = this.#argument(info);
    if (major === 6) refuse(`tag ${argument} is not supported`);
    if (major === 4 || major === 5) this.#container(argument, major === 5, depth);
    else if (argument === INDEFINITE) refuse('only arrays and maps may have an indefinite length');
    else if (major === 3) this.#text(argument);
    else if (major === 2) this.#skip(argument);
    else if (argument + major > Number.MAX_SAFE_INTEGER) refuse('an integer is too large to hold exactly');
  }

  #container(length: number, isMap: boolean, depth: number): void {
    if (depth >= MAX_NESTING) refuse(`it is nested more than ${MAX_DEPTH} deep`);
    for (let index = 0; length === INDEFINITE ? this.bytes[this.position] !== BREAK : index < length; index++) {
      this.item(depth + 1);
      if (!isMap) continue;
      this.item(depth + 1);
      this.mapEntries++;
    }
    if (length === INDEFINITE) this.position++;
  }

  #simple(info: number): void {
    if (info >= 25 && info <= 27) this.#skip(1 << (info - 24));
    else if (info < 20 || info > 22) refuse('the only simple values supported are false, true and null');
  }

  #text(length: number): void {
    const start = this.#skip(length);
    const { bytes, position: end } = this;
    let index = start;
    while (index < end && (bytes[index] as number) < 0x80) index++;
    if (index === end) return;
    try {
      strictUtf8.decode(bytes.subarray(index, end));
    } catch {
      refuse('a text string is not UTF-8');
    }
  }

  #argument(info: number): number {
    if (info < 24) return info;
    if (info === 31) return INDEFINITE;
    if (info > 27) refuse('it uses a reserved length');
    let argument = 0;
    for (let index = this.#skip(1 << (info - 24)); index < this.position; index++) {
      argument = argument * 256 + (this.bytes[index] as number);
    }
    return argument;
  }

  #skip(length: number): number {
    const start = this.position;
    if (length > this.bytes.length - start) refuse('it is cut short');
    this.position += length;
    return start;
  }
}
