import type { Answer } from '../sdk/abi.ts';
import type { Caller } from './instance.ts';

const MOST_ENTRIES = 64;

/** All that the outside told one turn. From the same heap, with the same answers, the turn does the same again. */
export class Tape {
  /** False once the turn was told more than is worth keeping. */
  isWhole = true;
  readonly #entries: (Answer | number)[] = [];

  record<Entry extends Answer | number>(entry: Entry): Entry {
    if (this.#entries.length < MOST_ENTRIES) this.#entries.push(entry);
    else this.isWhole = false;
    return entry;
  }

  /** Stands in for the outside, which hears nothing of the repeat. */
  player(): Caller {
    const entries = this.#entries.values();
    return {
      syscall: () => entries.next().value as Answer,
      now: () => entries.next().value as number,
    };
  }
}
