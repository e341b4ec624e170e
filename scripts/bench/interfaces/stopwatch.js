import { median } from '../measuring.js';

/** Keeps the times of named things, each of which is done a few times. */
export class Stopwatch {
  #times = new Map();

  /** @param variant tells apart ways of using the same thing */
  async time(name, variant, work) {
    const start = performance.now();
    const result = await work();
    const key = variant ? `${name}, ${variant}` : name;
    this.#times.set(key, [...(this.#times.get(key) ?? []), performance.now() - start]);
    return result;
  }

  get medians() {
    return [...this.#times].map(([name, times]) => [name, median(times)]);
  }

  /** Throws unless each of `all` has been timed, or else has a reason why not. */
  checkCovers(all, reasons) {
    const timed = new Set([...this.#times.keys()].map((key) => key.split(', ')[0]));
    const missing = all.filter((name) => !timed.has(name) && !reasons[name]);
    const stale = Object.keys(reasons).filter((name) => !all.includes(name) || timed.has(name));
    if (missing.length > 0) throw new Error(`Time these, or say why not: ${missing.join('; ')}`);
    if (stale.length > 0) throw new Error(`These need no excuse: ${stale.join('; ')}`);
  }
}
