import type { Parcel } from '../acl/cbor-form.ts';
import { laneOf, type Message, PRIORITIES } from '../acl/message.ts';
import { isComplaint } from '../acl/replies.ts';
import { Queue } from '../base/queue.ts';

export interface Letter {
  /** Where it is stored. */
  readonly key: string;
  message: Message;
  readonly size: number;
  /** Its row has been written more than once. */
  isRewritten?: true;
}

export type Tally = { count: number; bytes: number };

export const letterOf = (key: string, { message, bytes }: Parcel): Letter => ({ key, message, size: bytes.length });

const deadlineOf = ({ message: { replyBy } }: Letter): number =>
  replyBy === undefined ? Number.POSITIVE_INFINITY : Date.parse(replyBy);

/** An agent's waiting mail: urgent first, and in order of arrival within one priority. */
export class Mailbox {
  /** Counted apart, so that an agent that floods itself can still be reached. */
  readonly fromSelf: Tally = { count: 0, bytes: 0 };
  readonly fromOthers: Tally = { count: 0, bytes: 0 };
  /** Counted apart too, so that failures neither shut other mail out nor are shut out by it. */
  readonly complaints: Tally = { count: 0, bytes: 0 };
  /** No letter's deadline is earlier than this. */
  earliestDeadline = Number.POSITIVE_INFINITY;
  readonly #lanes: (Queue<Letter> | undefined)[] = PRIORITIES.map(() => undefined);

  constructor(private readonly owner: string) {}

  get count(): number {
    return this.fromSelf.count + this.fromOthers.count + this.complaints.count;
  }

  tallyFor(message: Message): Tally {
    if (isComplaint(message)) return this.complaints;
    return message.sender === this.owner ? this.fromSelf : this.fromOthers;
  }

  get hasUrgent(): boolean {
    return (this.#lanes[0]?.length ?? 0) > 0;
  }

  add(letter: Letter): void {
    const lane = laneOf(letter.message);
    this.#lanes[lane] ??= new Queue();
    this.#lanes[lane].push(letter);
    this.#count(letter, 1);
    this.earliestDeadline = Math.min(this.earliestDeadline, deadlineOf(letter));
  }

  at(position: number): Letter | undefined {
    let index = position;
    for (const lane of this.#lanes) {
      if (lane && index < lane.length) return lane.at(index);
      index -= lane?.length ?? 0;
    }
    return undefined;
  }

  /** @param change says whether it has changed the letter's deadline */
  changeDeadlines(change: (letter: Letter) => boolean): void {
    for (const letter of this.#lanes.flatMap((lane) => [...(lane ?? [])]))
      if (change(letter)) this.earliestDeadline = Math.min(this.earliestDeadline, deadlineOf(letter));
  }

  /** Brings the letters whose deadline has passed to the front of their priorities, and gives them in that order. */
  bringOverdueForward(now: number): Letter[] {
    this.earliestDeadline = Number.POSITIVE_INFINITY;
    return this.#lanes.flatMap((lane, index) => {
      const [overdue, inTime]: [Letter[], Letter[]] = [[], []];
      for (const letter of lane ?? []) {
        const deadline = deadlineOf(letter);
        (deadline < now ? overdue : inTime).push(letter);
        if (deadline >= now) this.earliestDeadline = Math.min(this.earliestDeadline, deadline);
      }
      const sorted = new Queue<Letter>();
      for (const letter of [...overdue, ...inTime]) sorted.push(letter);
      this.#lanes[index] = sorted;
      return overdue;
    });
  }

  /** The letter must be the oldest of its priority. */
  remove(letter: Letter): void {
    this.#lanes[laneOf(letter.message)]?.shift();
    this.#count(letter, -1);
  }

  #count({ message, size }: Letter, sign: 1 | -1): void {
    const tally = this.tallyFor(message);
    tally.count += sign;
    tally.bytes += sign * size;
  }
}
