import { Alarm } from '../../../runtime/base/clock.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import type { Node } from '../../../runtime/node/node.ts';

const GAP = 3_600_000;

/** Removes what is older than a retention: at the start, and then each hour. */
export class Sweeper {
  readonly #alarm: Alarm;
  #isClosed = false;

  /** @param erase removes what is from before a time, and yields after each part of the work */
  constructor(
    private readonly node: Node,
    private readonly subject: string,
    private readonly retention: number,
    private readonly erase: (before: number) => AsyncIterable<unknown>,
  ) {
    this.#alarm = new Alarm(node.services.clock, () => void this.#sweep());
    this.#alarm.set(0);
  }

  close(): void {
    this.#isClosed = true;
    this.#alarm.clear();
  }

  async #sweep(): Promise<void> {
    const { journal, time } = this.node.services;
    try {
      for await (const _ of this.erase(time.now() - this.retention)) {
        await journal.settled();
        if (this.#isClosed || journal.trouble) break;
      }
    } catch (error) {
      if (!this.#isClosed) this.node.notice(`old ${this.subject} could not be removed: ${messageOf(error)}`);
    }
    if (!this.#isClosed) this.#alarm.set(GAP);
  }
}
