import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Journal } from '../store/journal.ts';
import { LANES, type Numbering } from './outbox.ts';

/** How many of a peer's boots are remembered. A backup that is older than that may repeat its unsent messages. */
const REMEMBERED_RUNS = 32;

/** For each run of the peer, oldest first, the number after the last message that was taken from it. */
type Marks = [run: number, next: number][];

/** Where a lane stands, in the terms of one `Numbering`. */
export class Cursor {
  /** The next message to take. */
  next: number;

  constructor(
    private readonly description: readonly number[],
    private readonly marks: Marks,
  ) {
    this.next = description[0] as number;
    this.catchUp();
  }

  /** The run that the next message belongs to. */
  get run(): number {
    const { description, next } = this;
    let index = description.length - 2;
    while (index > 1 && (description[index + 1] as number) > next) index -= 2;
    return description[index] as number;
  }

  /** Moves past what has been taken already, perhaps over another link. */
  catchUp(): void {
    const { description, marks } = this;
    for (let index = 1; index < description.length; index += 2) {
      const end = description[index + 3] ?? Number.POSITIVE_INFINITY;
      const taken = marks.findLast(([run]) => run === description[index])?.[1] ?? 0;
      this.next = Math.max(this.next, Math.min(taken, end));
      if (this.next < end) return;
    }
  }

  advance(): void {
    const { marks, run } = this;
    const mark = marks.findLast(([known]) => known === run);
    this.next++;
    if (mark) mark[1] = this.next;
    else if (marks.push([run, this.next]) > REMEMBERED_RUNS) marks.shift();
    if (run !== this.run) this.catchUp();
  }
}

/** What one node has taken from one peer, so that nothing is taken twice, whichever link it comes by. */
export class Intake {
  #marks: Marks[] = LANES.map(() => []);

  constructor(
    private readonly journal: Journal,
    private readonly peer: string,
  ) {}

  async restore(): Promise<void> {
    const stored = await this.journal.get(`taken/${this.peer}`);
    if (stored) this.#marks = decodeStored<Marks[]>(stored);
  }

  cursorsFor(numbering: Numbering): Cursor[] {
    return LANES.map((lane) => new Cursor(numbering[lane] as number[], this.#marks[lane] as Marks));
  }

  /** For each lane, the run and the number after the last message taken: an acknowledgement that needs no session. */
  positions(): (readonly [run: number, next: number] | null)[] {
    return this.#marks.map((marks) => {
      const last = marks.at(-1);
      return last ? [last[0], last[1]] : null;
    });
  }

  /**
   * Whether a peer's present numbering shows that one of the two ends has gone back in time.
   * @returns how many messages this end has lost, and whether the peer has lost some of its past
   */
  compare(numbering: Numbering): { readonly lostHere: number; readonly isPeerRestored: boolean } {
    let lostHere = 0;
    let isPeerRestored = false;
    for (const [lane, { next }] of this.cursorsFor(numbering).entries()) {
      const expected = this.#marks[lane]?.at(-1)?.[1] ?? 0;
      lostHere += Math.max(0, next - expected);
      isPeerRestored ||= next < expected;
    }
    return { lostHere, isPeerRestored };
  }

  /** Makes the peer's present numbering the expected one, so that a break is reported only once. */
  adopt(numbering: Numbering): void {
    for (const [lane, { run, next }] of this.cursorsFor(numbering).entries()) {
      const marks = this.#marks[lane] as Marks;
      if ((marks.at(-1)?.[1] ?? 0) === next) continue;
      const known = marks.findIndex(([other]) => other === run);
      const [[, taken] = [run, 0]] = known < 0 ? [] : marks.splice(known, 1);
      marks.push([run, Math.max(next, taken)]);
    }
    this.save();
  }

  save(): void {
    this.journal.put(`taken/${this.peer}`, this.#encode);
  }

  erase(): void {
    this.journal.delete(`taken/${this.peer}`);
  }

  readonly #encode = (): Uint8Array => encodeCbor(this.#marks);
}
