/** Orders one device's admissions. A call may take long to reach the fleet, and one that was overtaken speaks of the past. */
export class Tickets {
  #issued = 0;
  #spentUpTo = 0;
  #latest: number | undefined;

  issue(): number {
    return ++this.#issued;
  }

  /** @returns false if it has been spent before, or overtaken */
  spend(ticket: number): boolean {
    if (ticket <= this.#spentUpTo) return false;
    this.#spentUpTo = this.#latest = ticket;
    return true;
  }

  isLatest(ticket: number): boolean {
    return ticket === this.#latest;
  }

  /** Something from the device has overtaken every call that is on its way. */
  voidAll(): void {
    this.#spentUpTo = this.#issued;
    this.#latest = undefined;
  }
}
