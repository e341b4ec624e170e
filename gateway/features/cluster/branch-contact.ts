import { LONGEST_SILENCE } from '../../../runtime/link/transport.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { sortable } from '../../../runtime/store/store.ts';
import { encodeNotes, TO_BRANCH, type ToBranch } from './relay.ts';
import type { RemoteConnection } from './remote-connection.ts';

/** A branch as the lead knows it, from a roll call until one of the two goes away. */
export class BranchContact {
  readonly calls = new Map<number, RemoteConnection>();
  /** What the keys of its rows start with. */
  readonly prefix: string;
  url: string | undefined;
  isOver = false;
  #notes: ToBranch[] | undefined;
  #rows = 0;

  /**
   * @param contact differs for each contact with this branch, so that no key is used twice
   * @param ring tells the branch that there is something to read
   */
  constructor(
    private readonly journal: Journal,
    readonly id: string,
    contact: string,
    private readonly ring: () => void,
  ) {
    this.prefix = `${TO_BRANCH}${id}/${contact}/`;
    this.tell({ kind: 'roll-call' });
  }

  /** The branch reads it once it has been committed, with all that came before. */
  tell(note: ToBranch): void {
    if (this.isOver) return;
    this.#notes ??= this.#openRow();
    this.#notes.push(note);
  }

  /** The branch reports a session's end, but not of one that it gave up for another which never began. */
  dropSilent(now: number): void {
    for (const call of this.calls.values()) if (now - call.lastHeardAt > LONGEST_SILENCE) call.end('lost');
  }

  end(cause: 'lost' | 'closing'): void {
    this.isOver = true;
    for (const call of this.calls.values()) call.end(cause);
  }

  #openRow(): ToBranch[] {
    const notes: ToBranch[] = [];
    this.journal.put(this.prefix + sortable(this.#rows++), () => {
      this.#notes = undefined;
      return encodeNotes(notes);
    });
    this.journal.afterCommit(this.ring);
    return notes;
  }
}
