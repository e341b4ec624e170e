import { laneOf, type Message, PRIORITIES } from '../acl/message.ts';
import { isComplaint } from '../acl/replies.ts';
import { Queue } from '../base/queue.ts';
import type { Ticket } from '../store/durable-queue.ts';

/** A message in a mailbox. */
export interface MailEntry {
  readonly ticket: Ticket;
  message: Message;
  readonly size: number;
  /** Its row has been written more than once. */
  isRewritten?: true;
}

export type Usage = { count: number; bytes: number };

const deadlineOf = ({ message: { replyBy } }: MailEntry): number =>
  replyBy === undefined ? Number.POSITIVE_INFINITY : Date.parse(replyBy);

/** An agent's waiting mail: urgent first, and in order of arrival within one priority. */
export class Mailbox {
  /** Counted separately, so that an agent that floods itself can still be reached. */
  readonly fromSelf: Usage = { count: 0, bytes: 0 };
  readonly fromOthers: Usage = { count: 0, bytes: 0 };
  /** Counted separately too, so that failures neither shut other mail out nor are shut out by it. */
  readonly complaints: Usage = { count: 0, bytes: 0 };
  /** No entry's deadline is earlier than this. */
  earliestDeadline = Number.POSITIVE_INFINITY;
  readonly #lanes: (Queue<MailEntry> | undefined)[] = PRIORITIES.map(() => undefined);

  constructor(private readonly owner: string) {}

  get count(): number {
    return this.fromSelf.count + this.fromOthers.count + this.complaints.count;
  }

  usageFor(message: Message): Usage {
    if (isComplaint(message)) return this.complaints;
    return message.sender === this.owner ? this.fromSelf : this.fromOthers;
  }

  get hasUrgent(): boolean {
    return (this.#lanes[0]?.length ?? 0) > 0;
  }

  add(entry: MailEntry): void {
    const lane = laneOf(entry.message);
    this.#lanes[lane] ??= new Queue();
    this.#lanes[lane].push(entry);
    this.#count(entry, 1);
    this.earliestDeadline = Math.min(this.earliestDeadline, deadlineOf(entry));
  }

  at(position: number): MailEntry | undefined {
    let index = position;
    for (const lane of this.#lanes) {
      if (lane && index < lane.length) return lane.at(index);
      index -= lane?.length ?? 0;
    }
    return undefined;
  }

  /** @param change says whether it has changed the entry's deadline */
  changeDeadlines(change: (entry: MailEntry) => boolean): void {
    for (const entry of this.#lanes.flatMap((lane) => [...(lane ?? [])]))
      if (change(entry)) this.earliestDeadline = Math.min(this.earliestDeadline, deadlineOf(entry));
  }

  /** Brings the messages whose deadline has passed to the front of their priorities, and gives them in that order. */
  bringOverdueForward(now: number): MailEntry[] {
    this.earliestDeadline = Number.POSITIVE_INFINITY;
    return this.#lanes.flatMap((lane, index) => {
      const [overdue, inTime]: [MailEntry[], MailEntry[]] = [[], []];
      for (const entry of lane ?? []) {
        const deadline = deadlineOf(entry);
        (deadline < now ? overdue : inTime).push(entry);
        if (deadline >= now) this.earliestDeadline = Math.min(this.earliestDeadline, deadline);
      }
      const sorted = new Queue<MailEntry>();
      for (const entry of [...overdue, ...inTime]) sorted.push(entry);
      this.#lanes[index] = sorted;
      return overdue;
    });
  }

  /** The entry must be the oldest of its priority. */
  remove(entry: MailEntry): void {
    this.#lanes[laneOf(entry.message)]?.shift();
    this.#count(entry, -1);
  }

  #count({ message, size }: MailEntry, sign: 1 | -1): void {
    const usage = this.usageFor(message);
    usage.count += sign;
    usage.bytes += sign * size;
  }
}
