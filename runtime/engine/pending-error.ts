import { Runtime, Tag } from './layout.ts';

/** QuickJS itself sets its flag to 1, while it builds an out-of-memory error. */
const HELD_BY_MIDGE = 2;

/** The error that QuickJS has thrown, and that nothing has caught yet. */
export class PendingError {
  readonly #bytes: Uint8Array;
  readonly #tag: Int32Array;

  constructor(memory: ArrayBuffer, runtime: number) {
    this.#bytes = new Uint8Array(memory, runtime);
    this.#tag = new Int32Array(memory, runtime + Runtime.exception + 4, 1);
  }

  get exists(): boolean {
    return this.#tag[0] !== Tag.uninitialized;
  }

  /**
   * QuickJS adds a stack trace to an error that is already thrown. If that runs out of memory, it throws a second error,
   * which frees the first, and then writes to the first. So it is told not to throw while an error is pending.
   */
  protect(): void {
    if (this.#bytes[Runtime.isThrowingNoMemory] === 1) return;
    this.#bytes[Runtime.isThrowingNoMemory] = this.#tag[0] === Tag.object ? HELD_BY_MIDGE : 0;
  }
}
