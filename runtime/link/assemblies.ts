import { KiB } from '../base/units.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Writer } from '../store/journal.ts';
import type { Reader } from '../store/read-ahead.ts';
import { sortable } from '../store/store.ts';

/** Which message is coming in parts. */
export interface Heading {
  readonly run: number;
  readonly number: number;
  readonly total: number;
}

/** The start of a message that comes in parts. */
export interface Assembly extends Heading {
  readonly parts: Uint8Array[];
  length: number;
}

interface Saved {
  rows: number;
  parts: number;
  length: number;
}

type Row = [run: number, number: number, total: number, bytes: Uint8Array];

/** What a power cut can cost a transfer: this much, or for a large one this share of it. */
const STEP = { bytes: KiB, share: 1 / 64 };
const BULK = 2;

/**
 * For each lane, the message that has partly arrived. It outlives a session, so that a transfer resumes where it was
 * cut. In the bulk lane, where bundles travel, it outlives a restart too.
 */
export class Assemblies {
  readonly #lanes: (Assembly | undefined)[] = [];
  #saved: Saved = { rows: 0, parts: 0, length: 0 };

  constructor(
    private readonly journal: Writer,
    private readonly peer: string,
  ) {}

  async restore(reader: Reader): Promise<void> {
    const prefix = `assembly/${this.peer}/`;
    for await (const [key, row] of reader.scan(prefix)) {
      // What follows a row that was lost would be joined in the wrong place. The peer sends it again.
      if (prefix + key !== this.#keyOf(this.#saved.rows)) {
        this.journal.delete(prefix + key);
        continue;
      }
      const [run, number, total, bytes] = decodeStored<Row>(row);
      const { parts, length } = this.#append(BULK, { run, number, total }, bytes);
      this.#saved = { rows: parts.length, parts: parts.length, length };
    }
  }

  get isEmpty(): boolean {
    return !this.#lanes.some(Boolean);
  }

  get(lane: number, { run, number }: Omit<Heading, 'total'>): Assembly | undefined {
    const assembly = this.#lanes[lane];
    return assembly?.number === number && assembly.run === run ? assembly : undefined;
  }

  add(lane: number, heading: Heading, bytes: Uint8Array): void {
    if (!this.get(lane, heading)) this.clear(lane);
    const { run, number, total, parts, length } = this.#append(lane, heading, bytes);
    const saved = this.#saved;
    if (lane !== BULK || length - saved.length < Math.max(STEP.bytes, total * STEP.share)) return;
    const row: Row = [run, number, total, joined(parts.slice(saved.parts), length - saved.length)];
    this.journal.put(this.#keyOf(saved.rows), encodeCbor(row));
    this.#saved = { rows: saved.rows + 1, parts: parts.length, length };
  }

  clear(lane = BULK): void {
    if (!this.#lanes[lane]) return;
    this.#lanes[lane] = undefined;
    if (lane !== BULK) return;
    for (let row = 0; row < this.#saved.rows; row++) this.journal.delete(this.#keyOf(row));
    this.#saved = { rows: 0, parts: 0, length: 0 };
  }

  #append(lane: number, heading: Heading, bytes: Uint8Array): Assembly {
    const assembly = this.#lanes[lane] ?? { ...heading, parts: [], length: 0 };
    this.#lanes[lane] = assembly;
    if (bytes.length > 0) assembly.parts.push(bytes);
    assembly.length += bytes.length;
    return assembly;
  }

  #keyOf(row: number): string {
    return `assembly/${this.peer}/${sortable(row)}`;
  }
}

/** Not `concatBytes`, whose arguments could overflow the stack. */
export function joined(parts: readonly Uint8Array[], total: number): Uint8Array {
  const whole = new Uint8Array(total);
  let position = 0;
  for (const part of parts) {
    whole.set(part, position);
    position += part.length;
  }
  return whole;
}
