import { MANAGER } from '../acl/address.ts';
import type { Cancel } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { InTurn } from '../base/one-at-a-time.ts';
import type { Services } from './services.ts';

const RETRY_AFTER = 30_000;

/** Runs jobs that nobody waits for. One that throws, as on a failed read of the store, is logged and run again. */
export class Retries {
  readonly #waiting = new Set<Cancel>();
  #isClosed = false;

  constructor(
    private readonly services: Pick<Services, 'clock' | 'log'>,
    private readonly inTurn: InTurn,
  ) {}

  run(subject: string, job: () => Promise<void>): void {
    this.inTurn(job).catch((error) => {
      this.services.log.add(MANAGER, 'error', `${subject} is held up, and will be tried again: ${messageOf(error)}`);
      this.later(subject, job);
    });
  }

  later(subject: string, job: () => Promise<void>): void {
    if (this.#isClosed) return;
    const cancel = this.services.clock.after(RETRY_AFTER, () => {
      this.#waiting.delete(cancel);
      this.run(subject, job);
    });
    this.#waiting.add(cancel);
  }

  close(): void {
    this.#isClosed = true;
    for (const cancel of this.#waiting) cancel();
  }
}
