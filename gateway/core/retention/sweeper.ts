import { Alarm } from '../../../runtime/base/clock.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { formatDuration, HOUR } from '../../../runtime/base/units.ts';
import type { Node } from '../../../runtime/node/node.ts';

/** Erases what is older than a retention: at the start, and then each hour. */
export class Sweeper {
  readonly #alarm: Alarm;
  #isClosed = false;

  /**
   * @param retention in milliseconds. Without one, everything is kept.
   * @param erase removes what is from before a time, and yields after each part of the work
   */
  constructor(
    private readonly node: Node,
    private readonly subject: string,
    private readonly retention: number | undefined,
    private readonly erase: (before: number) => AsyncIterable<unknown>,
  ) {
    this.#alarm = new Alarm(node.services.clock, () => void this.#sweep());
  }

  start(): void {
    if (this.retention !== undefined) this.#alarm.set(0);
  }

  close(): void {
    this.#isClosed = true;
    this.#alarm.clear();
  }

  async #sweep(): Promise<void> {
    const { journal, time } = this.node.services;
    try {
      for await (const _ of this.erase(time.now() - (this.retention as number))) {
        await journal.settled();
        if (this.#isClosed || journal.trouble) break;
      }
    } catch (error) {
      if (!this.#isClosed) this.node.notice(`old ${this.subject} could not be removed: ${messageOf(error)}`);
    }
    if (!this.#isClosed) this.#alarm.set(HOUR);
  }
}

/** Refuses a `--keep-…` of under an hour, so that typing `6m` for six months does not erase everything. */
export function checkRetention(option: string, retention: number | undefined): void {
  if (retention === undefined || retention >= HOUR) return;
  const advice = 'The least is 1h, and "m" is minutes: write six months as 183d';
  throw new MidgeError('bad-input', `${option} is only ${formatDuration(retention)}. ${advice}.`);
}
