import type { Clock } from '../../base/clock.ts';
import { Damping } from '../../base/damping.ts';
import { Emitter } from '../../base/emitter.ts';
import { LONGEST_TROUBLE, type TroubleTexts } from '../../link/records.ts';

/** What is wrong with a node itself. It is held in RAM and goes to the gateway outside the queue, so it needs no disk. */
export class Troubles {
  /** A kind of trouble has begun, with this text, or has ended. */
  readonly changed = new Emitter<[begun?: string]>();
  readonly #texts = new Map<string, string>();
  readonly #dampings = new Map<string, Damping>();
  #hasBooted = false;

  constructor(private readonly clock: Clock) {}

  get hasAny(): boolean {
    return this.#texts.size > 0;
  }

  get current(): TroubleTexts {
    return Object.fromEntries(this.#texts);
  }

  /**
   * The gateway raises one alert when a kind begins, and shows the latest text until it ends.
   * @param kind one of a few fixed words, such as `disk`
   */
  set(kind: string, text: string): void {
    const clipped = text.slice(0, LONGEST_TROUBLE).toWellFormed();
    this.#dampings.get(kind)?.persist();
    const known = this.#texts.get(kind);
    this.#texts.set(kind, clipped);
    // A new text for the same kind waits for the next heartbeat.
    if (known === undefined && this.#hasBooted) this.changed.emit(clipped);
  }

  clear(kind: string): void {
    if (!this.#texts.has(kind)) return;
    const end = (): void => {
      this.#texts.delete(kind);
      this.changed.emit();
    };
    const damping = this.#dampings.get(kind) ?? new Damping(this.clock, end);
    this.#dampings.set(kind, damping);
    damping.abate();
  }

  /** Troubles are announced only once the node has read all its data. */
  boot(): void {
    this.#hasBooted = true;
    for (const text of this.#texts.values()) this.changed.emit(text);
  }

  close(): void {
    for (const damping of this.#dampings.values()) damping.close();
  }
}
