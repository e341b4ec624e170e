import type { Clock } from '../base/clock.ts';
import { Emitter } from '../base/emitter.ts';
import { MidgeError, messageOf } from '../base/errors.ts';
import type { Write } from './store.ts';

/** Bytes, or a way to get them at the last moment, so that a value that changes often is encoded once a commit. */
type Pending = Uint8Array | (() => Uint8Array) | undefined;

class Group {
  readonly writes = new Map<string, Pending>();
  readonly effects: (() => void)[] = [];
}

/**
 * Lets a node work from memory, ahead of its disk. All writes made in one run of the event loop commit together,
 * and anything that the outside may see waits in `afterCommit`. A commit that fails is tried again, and until it
 * succeeds `trouble` tells the node to take no new work: so nothing is undone, and nothing unsaved is ever seen.
 */
export class GroupCommit {
  trouble: MidgeError | undefined;
  /** The store has stopped taking writes, or takes them again (`undefined`). */
  readonly troubleChanged = new Emitter<[trouble: MidgeError | undefined]>();
  #open = new Group();
  #committing: Group | undefined;
  #isScheduled = false;
  #isClosed = false;

  constructor(
    private readonly write: (writes: readonly Write[]) => Promise<void>,
    private readonly clock: Clock,
    private readonly retryMilliseconds = 1000,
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

  /** Commits what is left, or rejects if the store will not take it. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    if (!this.trouble) {
      await new Promise<unknown>((done) => {
        this.troubleChanged.on(done);
        this.afterCommit(() => done(undefined));
      });
    }
    this.#isClosed = true;
    if (this.trouble) throw this.trouble;
  }

  /** The latest write of this key that is not on disk yet. */
  protected uncommitted(key: string): Write | undefined {
    const group = this.#open.writes.has(key) ? this.#open : this.#committing;
    return group?.writes.has(key) ? [key, resolve(group.writes.get(key))] : undefined;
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
      if (writes.length > 0) await this.write(writes);
    } catch (error) {
      this.#fail(error);
      // Another process has taken over, so no retry could succeed.
      if (this.trouble?.code !== 'conflict')
        this.clock.after(this.retryMilliseconds, () => void this.#commit(group, writes));
      return;
    }
    this.#committing = undefined;
    if (this.trouble) {
      this.trouble = undefined;
      this.troubleChanged.emit(undefined);
    }
    for (const effect of group.effects) effect();
    if (this.#open.writes.size > 0 || this.#open.effects.length > 0) this.#schedule();
  }

  #fail(error: unknown): void {
    if (this.trouble && !(error instanceof MidgeError && error.code === 'conflict')) return;
    this.trouble =
      error instanceof MidgeError
        ? error
        : new MidgeError('storage', `cannot write to storage: ${messageOf(error)}. Free some space on its disk.`);
    this.troubleChanged.emit(this.trouble);
  }
}

const resolve = (value: Pending): Uint8Array | undefined => (typeof value === 'function' ? value() : value);
