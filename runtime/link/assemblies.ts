import { KiB } from '../base/units.ts';
import type { Writer } from '../store/journal.ts';
import type { Reader } from '../store/reader.ts';
import { defineTable, subkey } from '../store/table.ts';

/** Identifies a message that arrives in parts. */
export interface Heading {
  readonly run: number;
  readonly number: number;
  readonly total: number;
}

/** The parts of a message that have arrived so far. */
export interface Assembly extends Heading {
  readonly parts: Uint8Array[];
  length: number;
}

type Row = [run: number, number: number, total: number, bytes: Uint8Array];

/** Each peer's rows are numbered from 0. */
const ASSEMBLIES = defineTable<Row>('assembly');

/** Progress is stored every so many bytes, or every such share of a large message. A power cut loses no more. */
const STEP = { bytes: KiB, share: 1 / 64 };
const BULK = 2;

/**
 * For each lane, the message that has partly arrived. It outlives a session, so that a transfer resumes where it was
 * cut. In the bulk lane, where bundles travel, it outlives a restart too.
 */
export class Assemblies {
  readonly #lanes: (Assembly | undefined)[] = [];
  /** How much of the bulk lane's message is stored. */
  #saved = { rows: 0, parts: 0, length: 0 };

  constructor(
    private readonly journal: Writer,
    private readonly peer: string,
  ) {}

  async restore(reader: Reader): Promise<void> {
    for await (const [index, row] of ASSEMBLIES.under(this.peer).scanNumbered(reader)) {
      // Rows after a lost one would be joined at the wrong offset. The peer sends them again.
      if (index !== this.#saved.rows) {
        ASSEMBLIES.delete(this.journal, subkey(this.peer, index));
        continue;
      }
      const [run, number, total, bytes] = row;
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
    ASSEMBLIES.put(this.journal, subkey(this.peer, saved.rows), row);
    this.#saved = { rows: saved.rows + 1, parts: parts.length, length };
  }

  clear(lane = BULK): void {
    if (!this.#lanes[lane]) return;
    this.#lanes[lane] = undefined;
    if (lane !== BULK) return;
    for (let row = 0; row < this.#saved.rows; row++) ASSEMBLIES.delete(this.journal, subkey(this.peer, row));
    this.#saved = { rows: 0, parts: 0, length: 0 };
  }

  #append(lane: number, heading: Heading, bytes: Uint8Array): Assembly {
    const assembly = this.#lanes[lane] ?? { ...heading, parts: [], length: 0 };
    this.#lanes[lane] = assembly;
    if (bytes.length > 0) assembly.parts.push(bytes);
    assembly.length += bytes.length;
    return assembly;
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
