import { MidgeError, messageOf } from '../../runtime/errors.ts';
import type { GatewayServer } from '../server.ts';
import { inTime } from './heartbeat.ts';

export interface LeadershipEvents {
  start(): Promise<GatewayServer>;
  onStarted(server: GatewayServer): void;
  /** Wrong settings, which will not mend themselves. */
  onRefused(error: MidgeError): void;
  notice(text: string, level?: 'info'): void;
}

/** Runs the fleet's lead in this process, whenever it is this gateway's turn. */
export class Leadership {
  /** Once it has read the fleet. */
  server: GatewayServer | undefined;
  #term: Promise<unknown> | undefined;
  #closing: Promise<unknown> = Promise.resolve();

  constructor(private readonly events: LeadershipEvents) {}

  review(isOwnTurn: boolean): void {
    // A lead that has been fenced out of the store can do nothing, whatever its lease says.
    const isFenced = this.server?.gateway.node.services.journal.trouble?.code === 'conflict';
    if (this.#term && (!isOwnTurn || isFenced)) {
      this.events.notice('this gateway no longer leads: another has taken over, or it has lost its database.');
      void this.close();
    } else if (!this.#term && isOwnTurn) this.#begin();
  }

  async close(): Promise<void> {
    if (this.server) this.#closing = inTime(this.server.close());
    this.#term = this.server = undefined;
    await this.#closing;
  }

  #begin(): void {
    const term: Promise<unknown> = this.#closing.then(this.events.start).then(
      (server) => (this.#term === term ? this.#take(server) : inTime(server.close())),
      (error: unknown) => this.#term === term && this.#fail(error),
    );
    this.#term = term;
  }

  #take(server: GatewayServer): void {
    this.server = server;
    this.events.notice('this gateway leads the fleet.', 'info');
    this.events.onStarted(server);
  }

  #fail(error: unknown): void {
    this.#term = undefined;
    if (error instanceof MidgeError) this.events.onRefused(error);
    else this.events.notice(`could not take the lead: ${messageOf(error)}.`);
  }
}
