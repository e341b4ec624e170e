import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { type Caller, OWNER } from '../../../runtime/node/api/caller.ts';
import type { Node } from '../../../runtime/node/node.ts';

/** While it is on, the gateway lets in no device and no named token: only its owner. */
export class Lockdown {
  #reason: string | undefined;
  readonly #deferred: (() => Promise<void>)[] = [];

  constructor(private readonly node: Node) {}

  get isOn(): boolean {
    return this.#reason !== undefined;
  }

  /** @param reason what a refused caller is told */
  begin(reason: string): void {
    this.#reason = reason;
  }

  end(): void {
    this.#reason = undefined;
    this.node.services.journal.afterCommit(() => {
      for (const start of this.#deferred.splice(0))
        start().catch((error) => this.node.notice(messageOf(error), 'error'));
    });
  }

  checkAdmits({ name }: Caller): void {
    if (this.#reason !== undefined && name !== OWNER.name) throw new MidgeError('denied', this.#reason);
  }

  /** Runs `start` now, or when the lockdown ends. */
  async whenOff(start: () => Promise<void>): Promise<void> {
    if (this.isOn) this.#deferred.push(start);
    else await start();
  }
}
