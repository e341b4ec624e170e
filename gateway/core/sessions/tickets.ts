/** Numbers one device's admissions, so that a connection that reaches the fleet after a later one is ignored. */
export class Tickets {
  #issued = 0;
  #spentUpTo = 0;
  #latest: number | undefined;

  issue(): number {
    return ++this.#issued;
  }

  /** @returns false if it has been spent, or superseded by a later one */
  spend(ticket: number): boolean {
    if (ticket <= this.#spentUpTo) return false;
    this.#spentUpTo = this.#latest = ticket;
    return true;
  }

  isLatest(ticket: number): boolean {
    return ticket === this.#latest;
  }

  /** Invalidates every ticket issued so far, because newer data has come from the device. */
  voidAll(): void {
    this.#spentUpTo = this.#issued;
    this.#latest = undefined;
  }
}
