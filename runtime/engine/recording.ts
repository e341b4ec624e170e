import type { Answer } from '../sdk/abi.ts';
import type { Caller } from './instance.ts';

const MOST_ENTRIES = 64;

/** The answers that one turn got from the host. Replayed from the same heap, they make the turn do the same again. */
export class Recording {
  /** False if the answers were too many or too large to keep, or if a replay would differ. */
  isReplayable = true;
  readonly #entries: (Answer | number)[] = [];

  record<Entry extends Answer | number>(entry: Entry): Entry {
    if (this.#entries.length < MOST_ENTRIES) this.#entries.push(entry);
    else this.isReplayable = false;
    return entry;
  }

  /** Answers a replay, so that the host sees no call twice. */
  player(): Caller {
    const entries = this.#entries.values();
    return {
      syscall: () => entries.next().value as Answer,
      now: () => entries.next().value as number,
    };
  }
}
