import type { Writer } from '../store/journal.ts';
import type { Reader } from '../store/reader.ts';
import { defineTable } from '../store/table.ts';
import { LANES, type Numbering } from './outbox.ts';

/** One of a peer's runs, and the number after the last message that was taken from it. */
export type Mark = readonly [run: number, next: number];

/** An acknowledgement that needs no session: the message before `next`, which belongs to `run`, has been taken. */
export type Receipt = readonly [lane: number, run: number, next: number];

/** How a peer's numbering differs from what has been taken from it. */
export interface Mismatch {
  /** How many messages the peer says were acknowledged that this end has no record of. */
  readonly lostHere: number;
  /** The peer's numbers have gone backwards. */
  readonly isPeerRestored: boolean;
  /** The peer is back at the number that it had before an earlier rewind, which suggests two copies of it. */
  readonly isForked: boolean;
}

/** For each peer, the latest mark of each lane. */
const TAKEN = defineTable<(Mark | null)[]>('taken', { keptTwice: true });
/** The marks of earlier runs, by peer, lane and run. */
const TAKEN_RUNS = defineTable<number>('taken-run', { keptTwice: true });

/** How far each of a peer's runs has been taken, in one lane. No run is forgotten, since old mail can come again. */
class Marks {
  latest: Mark | null = null;
  readonly earlier = new Map<number, number>();

  constructor(private readonly archive: (mark: Mark) => void) {}

  /** The highest number reached in any run. */
  get furthest(): number {
    return [...this.earlier.values()].reduce((most, next) => Math.max(most, next), this.latest?.[1] ?? 0);
  }

  takenOf(run: number): number {
    return this.latest?.[0] === run ? this.latest[1] : (this.earlier.get(run) ?? 0);
  }

  set(mark: Mark): void {
    if (this.latest && this.latest[0] !== mark[0]) {
      this.earlier.set(...this.latest);
      this.archive(this.latest);
    }
    this.latest = mark;
  }
}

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
    return this.#runOf(this.next);
  }

  /** The last message taken, if the peer's numbering shows it as unacknowledged. */
  get unacknowledged(): Mark | undefined {
    return this.next > (this.description[0] as number) ? [this.#runOf(this.next - 1), this.next] : undefined;
  }

  /** Moves past what has been taken already, perhaps over another link. */
  catchUp(): void {
    const { description, marks } = this;
    for (let index = 1; index < description.length; index += 2) {
      const end = description[index + 3] ?? Number.POSITIVE_INFINITY;
      this.next = Math.max(this.next, Math.min(marks.takenOf(description[index] as number), end));
      if (this.next < end) return;
    }
  }

  advance(): void {
    const { run } = this;
    this.marks.set([run, ++this.next]);
    if (run !== this.run) this.catchUp();
  }

  #runOf(number: number): number {
    const { description } = this;
    let index = description.length - 2;
    while (index > 1 && (description[index + 1] as number) > number) index -= 2;
    return description[index] as number;
  }
}

/** What one node has taken from one peer, so that nothing is taken twice, whichever link it comes by. */
export class Intake {
  readonly save: () => void;
  readonly #lanes: readonly Marks[];

  constructor(
    private readonly journal: Writer,
    private readonly peer: string,
  ) {
    this.#lanes = LANES.map(
      (lane) => new Marks(([run, next]) => TAKEN_RUNS.put(journal, this.#runKey(lane, run), next)),
    );
    this.save = TAKEN.at(peer).saver(journal, () => this.latest());
  }

  async restore(reader: Reader): Promise<void> {
    const latest = await TAKEN.get(reader, this.peer);
    for (const [lane, marks] of this.#lanes.entries()) marks.latest = latest?.[lane] ?? null;
    for await (const [lane, run, next] of TAKEN_RUNS.under(this.peer).scanByOwner(reader))
      this.#lanes[Number(lane)]?.earlier.set(Number(run), next);
  }

  cursorsFor(numbering: Numbering): Cursor[] {
    return this.#lanes.map((marks, lane) => new Cursor(numbering[lane] as number[], marks));
  }

  latest(): (Mark | null)[] {
    return this.#lanes.map(({ latest }) => latest);
  }

  /** Acknowledges the last message of each lane or, given a peer's numbering, the last that is unacknowledged in it. */
  receipts(numbering?: Numbering): Receipt[] {
    const marks = numbering ? this.cursorsFor(numbering).map(({ unacknowledged }) => unacknowledged) : this.latest();
    return marks.flatMap((mark, lane): Receipt[] => (mark ? [[lane, ...mark]] : []));
  }

  /** How far each of a numbering's runs has been taken. With these, another intake can go on from here. */
  progressIn(numbering: Numbering): Receipt[] {
    return this.#lanes.flatMap((marks, lane) =>
      (numbering[lane] as number[])
        .filter((_, index) => index % 2 === 1)
        .map((run): Receipt => [lane, run, marks.takenOf(run)]),
    );
  }

  /** Catches up with what another intake has taken. @returns whether this one was behind */
  advance([lane, run, next]: Receipt): boolean {
    const marks = this.#lanes[lane] as Marks;
    const wasBehind = next > marks.takenOf(run);
    if (wasBehind) marks.set([run, next]);
    return wasBehind;
  }

  /**
   * Accepts a peer's current numbering. If it does not continue from the last message taken, one of the two ends has
   * been restored from older data.
   */
  adopt(numbering: Numbering, lanes: readonly number[]): Mismatch {
    let lostHere = 0;
    let isPeerRestored = false;
    let isForked = false;
    for (const [lane, { run, next }] of this.cursorsFor(numbering).entries()) {
      const marks = this.#lanes[lane] as Marks;
      const expected = marks.latest?.[1] ?? 0;
      if (next === expected || !lanes.includes(lane)) continue;
      lostHere += Math.max(0, next - expected);
      isForked ||= next > expected && next === marks.furthest;
      isPeerRestored ||= next < expected;
      marks.set([run, next]);
      this.save();
    }
    return { lostHere, isPeerRestored, isForked };
  }

  erase(): void {
    TAKEN.delete(this.journal, this.peer);
    for (const [lane, { earlier }] of this.#lanes.entries())
      for (const run of earlier.keys()) TAKEN_RUNS.delete(this.journal, this.#runKey(lane, run));
  }

  #runKey(lane: number, run: number): string {
    return `${this.peer}/${lane}/${run}`;
  }
}
