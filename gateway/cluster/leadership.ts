import type { GatewayServer } from '../server.ts';
import { withinLease } from './membership.ts';

export interface LeadershipEvents {
  /** @param onFenced to call when another has claimed the store. A start that is fenced may never settle */
  start(onFenced: () => void): Promise<GatewayServer>;
  onStarted(server: GatewayServer): void;
  onFailed(error: unknown): void;
  notice(text: string, level?: 'info'): void;
}

const PAUSE_AFTER_FAILURE = 3000;

/** Runs the fleet's lead in this process, whenever it is this gateway's turn. */
export class Leadership {
  /** Set once the lead has started. */
  server: GatewayServer | undefined;
  /** It is this gateway's turn, and its last attempt failed. */
  isStuck = false;
  #term: symbol | undefined;
  #closing: Promise<unknown> = Promise.resolve();
  #failedAt: number | undefined;

  constructor(private readonly events: LeadershipEvents) {}

  review(isOwnTurn: boolean): void {
    const mayRetry = this.#failedAt === undefined || performance.now() - this.#failedAt > PAUSE_AFTER_FAILURE;
    this.isStuck = isOwnTurn && this.#failedAt !== undefined;
    if (this.#term && !isOwnTurn) this.#stepDown();
    else if (!this.#term && isOwnTurn && mayRetry) void this.#begin();
  }

  async close(): Promise<void> {
    if (this.server) this.#closing = withinLease(this.server.close());
    this.#term = this.server = undefined;
    await this.#closing;
  }

  async #begin(): Promise<void> {
    const term = Symbol();
    const isCurrent = (): boolean => this.#term === term;
    this.#term = term;
    await this.#closing;
    if (!isCurrent()) return;
    await this.events
      .start(() => isCurrent() && this.#stepDown())
      .then(
        (server) => (isCurrent() ? this.#take(server) : withinLease(server.close())),
        (error: unknown) => isCurrent() && this.#fail(error),
      );
  }

  #stepDown(): void {
    this.events.notice('this gateway no longer leads: another has taken over, or it has lost its database.');
    void this.close();
  }

  #take(server: GatewayServer): void {
    this.server = server;
    this.#failedAt = undefined;
    this.events.notice('this gateway leads the fleet.', 'info');
    this.events.onStarted(server);
  }

  #fail(error: unknown): void {
    this.#term = undefined;
    this.#failedAt = performance.now();
    this.events.onFailed(error);
  }
}
