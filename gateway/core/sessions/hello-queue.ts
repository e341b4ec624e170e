import type { Clock } from '../../../runtime/base/clock.ts';
import type { Path } from '../../../runtime/link/transport.ts';

const ANSWERED_AT_A_TIME = 32;
const MOST_WAITING = 100_000;
/** A hello is about 200 bytes. Anything much longer is not worth keeping. */
const LONGEST_KEPT = 2048;
/** A device goes on listening for the answer to a hello for longer than this. */
const LONGEST_DECISION = 8000;

/**
 * A handshake costs as much as fifty messages. When a whole fleet connects at once, this answers a few between other
 * work, and only each path's latest hello, so that a long queue does not grow longer with its own retries.
 */
export class HelloQueue {
  readonly #waiting = new Map<string, readonly [Path, Uint8Array]>();
  /** When each path's undecided hello was passed to the fleet, oldest first. */
  readonly #undecided = new Map<string, number>();
  #answered = 0;

  constructor(
    private readonly clock: Clock,
    private readonly answer: (path: Path, packet: Uint8Array) => void,
    private readonly onDropped: (path: Path) => void,
  ) {}

  add(path: Path, packet: Uint8Array): void {
    if (this.#isUndecided(path)) this.onDropped(path);
    else if (this.#answered < ANSWERED_AT_A_TIME) this.#take(path, packet);
    else {
      const hasRoom = this.#waiting.size < MOST_WAITING && packet.length <= LONGEST_KEPT;
      if (!hasRoom || this.#waiting.has(path.id)) this.onDropped(path);
      if (hasRoom) this.#waiting.set(path.id, [path, new Uint8Array(packet)]);
    }
  }

  /** Drops the path's further hellos until the returned function is called. */
  awaitDecision({ id }: Path): () => void {
    this.#undecided.set(id, this.clock.monotonic());
    return () => this.#undecided.delete(id);
  }

  /** The path has a new session, so a hello that is waiting was only a retry. */
  forget({ id }: Path): void {
    this.#waiting.delete(id);
  }

  #isUndecided(path: Path): boolean {
    const tooOld = this.clock.monotonic() - LONGEST_DECISION;
    for (const [id, since] of this.#undecided) {
      if (since > tooOld) break;
      this.#undecided.delete(id);
    }
    return this.#undecided.has(path.id);
  }

  #take(path: Path, packet: Uint8Array): void {
    if (this.#answered++ === 0) this.clock.soon(() => this.#answerWaiting());
    this.answer(path, packet);
  }

  #answerWaiting(): void {
    this.#answered = 0;
    for (const [id, [path, packet]] of this.#waiting) {
      if (this.#answered === ANSWERED_AT_A_TIME) return;
      this.#waiting.delete(id);
      this.#take(path, packet);
    }
  }
}
