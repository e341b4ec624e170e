import type { Clock } from '../base/clock.ts';
import { MidgeError, messageOf } from '../base/errors.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Row, Store, Write } from './store.ts';

/** The version of everything that a node stores. */
const FORMAT = 2;
const PAGE = 4096;
const RETRY_MILLISECONDS = 1000;

/** Bytes, or a way to get them at the last moment, so that a value that changes often is encoded once a commit. */
type Pending = Uint8Array | (() => Uint8Array) | undefined;

class Group {
  readonly writes = new Map<string, Pending>();
  readonly effects: (() => void)[] = [];
}

export type Writer = Pick<Journal, 'put' | 'delete'>;

export interface JournalEvents {
  /** The store has stopped taking writes (`trouble`), or takes them again (`undefined`). */
  onTrouble(trouble: MidgeError | undefined): void;
}

/**
 * Lets a node work from memory, ahead of its disk. All writes made in one run of the event loop commit together,
 * and anything that the outside may see waits in `afterCommit`. A commit that fails is tried again, and until it
 * succeeds `trouble` tells the node to take no new work: so nothing is undone, and nothing unsaved is ever seen.
 */
export class Journal {
  trouble: MidgeError | undefined;
  #open = new Group();
  #committing: Group | undefined;
  #isScheduled = false;
  #isClosed = false;
  #onFailure: ((trouble: MidgeError) => void) | undefined;

  static async open(store: Store, partition: string, clock: Clock, events: JournalEvents): Promise<Journal> {
    const stored = await store.get(partition, 'format');
    if (stored) checkFormat(stored);
    const journal = new Journal(store, partition, await store.claim(partition), clock, events);
    if (!stored || decodeStored(stored) !== FORMAT) journal.put('format', encodeCbor(FORMAT));
    return journal;
  }

  private constructor(
    private readonly store: Store,
    private readonly partition: string,
    private readonly epoch: number,
    private readonly clock: Clock,
    private readonly events: JournalEvents,
  ) {}

  /** How many writes have not been handed to the store yet. */
  get backlog(): number {
    return this.#open.writes.size;
  }

  put(key: string, value: NonNullable<Pending>): void {
    this.#open.writes.set(key, value);
    this.#schedule();
  }

  delete(key: string): void {
    this.#open.writes.set(key, undefined);
    this.#schedule();
  }

  /** Deletes a key that is only ever put once. If that has not been committed yet, the disk hears of neither. */
  retract(key: string): void {
    if (!this.#open.writes.delete(key)) this.delete(key);
  }

  /** Runs `effect` once everything written so far is on disk. */
  afterCommit(effect: () => void): void {
    this.#open.effects.push(effect);
    this.#schedule();
  }

  /** Resolves once everything written so far is on disk, however long that takes. */
  committed(): Promise<void> {
    return new Promise((resolve) => this.afterCommit(resolve));
  }

  /** Holds back what was read from memory until it is on disk too, unless the store is failing. */
  async settled<T = void>(reading?: T): Promise<Awaited<T>> {
    const [result] = await Promise.all([reading as T, this.trouble ?? this.committed()]);
    return result;
  }

  /** Sees writes that are not committed yet. */
  async get(key: string): Promise<Uint8Array | undefined> {
    const group = [this.#open, this.#committing].find((candidate) => candidate?.writes.has(key));
    return group ? resolve(group.writes.get(key)) : this.store.get(this.partition, key);
  }

  /** The committed rows under a prefix, in order, with the prefix taken off their keys. */
  async *scan(prefix: string, after = ''): AsyncGenerator<Row> {
    for (let last = prefix + after; ; ) {
      const rows = await this.store.range(this.partition, prefix, last, PAGE);
      for (const [key, value] of rows) yield [key.slice(prefix.length), value];
      if (rows.length < PAGE) return;
      last = (rows.at(-1) as Row)[0];
    }
  }

  /** Commits what is left, or rejects if the store will not take it. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    const outcome = this.trouble ?? (await new Promise<MidgeError | undefined>((done) => this.#drain(done)));
    this.#isClosed = true;
    if (outcome) throw outcome;
  }

  #drain(done: (trouble: MidgeError | undefined) => void): void {
    this.#onFailure = done;
    this.afterCommit(() => done(undefined));
  }

  #schedule(): void {
    if (this.#isScheduled || this.#committing) return;
    this.#isScheduled = true;
    this.clock.soon(() => {
      this.#isScheduled = false;
      const group = this.#open;
      this.#open = new Group();
      this.#committing = group;
      const writes: Write[] = [];
      for (const [key, value] of group.writes) writes.push([key, resolve(value)]);
      void this.#commit(group, writes);
    });
  }

  async #commit(group: Group, writes: readonly Write[]): Promise<void> {
    if (this.#isClosed) return;
    try {
      if (writes.length > 0) await this.store.commit(this.partition, this.epoch, writes);
    } catch (error) {
      this.#fail(error);
      // A stale epoch stays so.
      if (this.trouble?.code !== 'conflict')
        this.clock.after(RETRY_MILLISECONDS, () => void this.#commit(group, writes));
      return;
    }
    this.#committing = undefined;
    if (this.trouble) this.#recover();
    for (const effect of group.effects) effect();
    if (this.#open.writes.size > 0 || this.#open.effects.length > 0) this.#schedule();
  }

  #fail(error: unknown): void {
    if (this.trouble && !(error instanceof MidgeError && error.code === 'conflict')) return;
    this.trouble =
      error instanceof MidgeError
        ? error
        : new MidgeError('storage', `cannot write to storage: ${messageOf(error)}. Free some space on its disk.`);
    this.events.onTrouble(this.trouble);
    this.#onFailure?.(this.trouble);
  }

  #recover(): void {
    this.trouble = undefined;
    this.events.onTrouble(undefined);
  }
}

export function checkFormat(stored: Uint8Array): void {
  if (decodeStored<number>(stored) <= FORMAT) return;
  throw new MidgeError('storage', 'this data was written by a newer release. Upgrade Midge to open it.');
}

function resolve(value: Pending): Uint8Array | undefined {
  return typeof value === 'function' ? value() : value;
}
