import { LONGEST_SILENCE } from '../../../runtime/link/transport.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import type { StoredTable } from '../../../runtime/store/table.ts';
import { encodeBatch, TO_BRANCH, type ToBranch } from './relay.ts';
import type { RemoteConnection } from './remote-connection.ts';

/** The lead's view of one branch, for as long as both stay up and in touch. */
export class RemoteBranch {
  readonly connections = new Map<number, RemoteConnection>();
  /** The rows that are written for it. */
  readonly table: StoredTable<Uint8Array>;
  url: string | undefined;
  isOver = false;
  #events: ToBranch[] | undefined;
  #rows = 0;

  /**
   * @param generation differs each time that a lead meets this branch, so that no key is used twice
   * @param notify tells the branch that there are rows to read
   */
  constructor(
    private readonly journal: Journal,
    readonly id: string,
    generation: string,
    private readonly notify: () => void,
  ) {
    this.table = TO_BRANCH.under(id).under(generation);
    this.send({ kind: 'roll-call' });
  }

  /** Adds an event to the current commit's batch. */
  send(event: ToBranch): void {
    if (this.isOver) return;
    this.#events ??= this.#openBatch();
    this.#events.push(event);
  }

  /** The branch does not report the end of a session that it replaced with one that never began, so those time out. */
  dropSilent(now: number): void {
    for (const connection of this.connections.values())
      if (now - connection.lastHeardAt > LONGEST_SILENCE) connection.end('lost');
  }

  end(cause: 'lost' | 'closing'): void {
    this.isOver = true;
    for (const connection of this.connections.values()) connection.end(cause);
  }

  #openBatch(): ToBranch[] {
    const events: ToBranch[] = [];
    this.table.putLazy(this.journal, this.#rows++, () => {
      this.#events = undefined;
      return encodeBatch(events);
    });
    this.journal.afterCommit(this.notify);
    return events;
  }
}
