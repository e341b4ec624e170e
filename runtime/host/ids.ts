/** Numbers for tasks and waits, and the `replyWith` that ties a reply to its wait. */
export class Ids {
  #last = 0;

  /** @param tag differs from one boot to the next, so that a late reply cannot wake the wrong wait */
  constructor(private readonly tag: string) {}

  next(): number {
    return ++this.#last;
  }

  /** Keeps new numbers clear of one that the last run stored. */
  reserve(id: number): void {
    this.#last = Math.max(this.#last, id);
  }

  threadOf(id: number): string {
    return this.tag + id.toString(36);
  }

  idOf(thread: string | undefined): number {
    return thread?.startsWith(this.tag) ? Number.parseInt(thread.slice(this.tag.length), 36) : 0;
  }
}
