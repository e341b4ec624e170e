import { type Clock, giveWay } from '../../../../runtime/base/clock.ts';
import { MidgeError } from '../../../../runtime/base/errors.ts';
import type { Severity } from '../../../../runtime/features/reports/report.ts';
import type { Call } from '../../../../runtime/node/api/route.ts';
import type { Filter } from '../filter.ts';
import type { StoredReport } from '../records.ts';
import { Block, factsOf, type Group } from './block.ts';
import { type MapOfReports, mapOf } from './markers.ts';
import { type Matches, ReportMatcher } from './matcher.ts';
import { BLOCK_LENGTH, blockOf, type ReportIndex } from './report-index.ts';

export const ORDERS = ['oldest', 'newest'] as const;
export type Order = (typeof ORDERS)[number];

export interface Counts {
  readonly total: number;
  readonly unacknowledged: number;
  readonly bySeverity: Readonly<Record<Severity, number>>;
  readonly byKind: Readonly<Record<string, number>>;
}

/** So that a database's round trips overlap. */
const BLOCKS_AT_ONCE = 8;
/** A search yields to other work after this many milliseconds. */
const TIME_SLICE = 10;

/** One caller's query. It leaves out reports that are logged after it was made. */
export class Search {
  /** The log's last entry when the query was made. */
  readonly change: number;
  readonly #matcher: ReportMatcher;
  readonly #signal: AbortSignal;
  readonly #last: number;

  constructor(
    private readonly index: ReportIndex,
    private readonly clock: Clock,
    filter: Filter,
    { caller, signal }: Pick<Call, 'caller' | 'signal'>,
  ) {
    this.#matcher = new ReportMatcher(filter, caller);
    this.#signal = signal;
    this.#last = index.mark.number;
    this.change = index.mark.change;
  }

  /** In the order received, or its reverse, beginning past report `after`. They come in batches of up to `most`. */
  async *numbers(order: Order, most: number, after?: number): AsyncGenerator<number[], undefined> {
    const from = order === 'oldest' ? (after ?? 0) + 1 : 1;
    const to = order === 'newest' && after !== undefined ? Math.min(after - 1, this.#last) : this.#last;
    const numbersIn = async (block: Block, first: number): Promise<number[]> => {
      const { slots = [] } = (await this.#matchesIn(block, first)) ?? {};
      return slots.map((slot) => first + slot).filter((number) => number >= from && number <= to);
    };
    const waiting: number[] = [];
    for await (const numbers of this.#scan(numbersIn, order, from, to)) {
      waiting.push(...(order === 'oldest' ? numbers : numbers.reverse()));
      while (waiting.length >= most) yield waiting.splice(0, most);
    }
    if (waiting.length > 0) yield waiting;
  }

  async counts(): Promise<Counts> {
    const bySeverity = { low: 0, medium: 0, high: 0, critical: 0 };
    const byKind = new Map<string, number>();
    let [total, unacknowledged] = [0, 0];
    for await (const groups of this.#scan((block, first) => this.#groupsIn(block, first))) {
      for (const { kind, severity, isAcknowledged, count } of groups) {
        total += count;
        if (!isAcknowledged) unacknowledged += count;
        bySeverity[severity] += count;
        byKind.set(kind, (byKind.get(kind) ?? 0) + count);
      }
    }
    return { total, unacknowledged, bySeverity, byKind: Object.fromEntries(byKind) };
  }

  map(mostMarkers: number): Promise<MapOfReports> {
    const read = async (block: Block, first: number) => [await this.#matchesIn(block, first), first] as const;
    return mapOf(async (visit) => {
      for await (const [matches, first] of this.#scan(read)) if (matches) visit(matches, first);
    }, mostMarkers);
  }

  /** Filters reports that have been read already. */
  async among(reports: readonly StoredReport[]): Promise<StoredReport[]> {
    const block = Block.of(reports.map((report) => factsOf(report, report.acknowledgedAt !== null)));
    const reportAt = (slot: number): StoredReport => reports[slot] as StoredReport;
    return (await this.#matcher.matchesIn(block, (slot) => reportAt(slot).number))?.slots.map(reportAt) ?? [];
  }

  #matchesIn(block: Block, first: number): Promise<Matches | undefined> {
    return this.#matcher.matchesIn(block, (slot) => first + slot);
  }

  async #groupsIn(block: Block, first: number): Promise<Group[]> {
    const whole = this.#matcher.groupsIn(await block.outline());
    const matches = whole ? undefined : await this.#matchesIn(block, first);
    if (!matches) return whole ?? [];
    const { groups, group } = matches.columns;
    const counted = groups.map((each) => ({ ...each, count: 0 }));
    for (const slot of matches.slots) (counted[group[slot] as number] as Group).count++;
    return counted.filter(({ count }) => count > 0);
  }

  /** @param read is given each block that may hold reports `from` to `to`, and the number of its first slot */
  async *#scan<T>(
    read: (block: Block, first: number) => Promise<T>,
    order: Order = 'oldest',
    from = 1,
    to = this.#last,
  ): AsyncGenerator<T> {
    const { index, clock } = this;
    const [low, high] = [Math.max(index.mark.firstBlock, blockOf(from)), blockOf(to)];
    let sliceStart = clock.monotonic();
    for (let done = 0; done <= high - low; done += BLOCKS_AT_ONCE) {
      if (this.#signal.aborted) throw new MidgeError('interrupted', 'the caller has gone.');
      const length = Math.min(BLOCKS_AT_ONCE, high - low + 1 - done);
      const places = Array.from({ length }, (_, step) => (order === 'oldest' ? low + done + step : high - done - step));
      yield* await Promise.all(places.map((place) => read(index.block(place), place * BLOCK_LENGTH + 1)));
      if (clock.monotonic() - sliceStart < TIME_SLICE) continue;
      await giveWay(clock);
      sliceStart = clock.monotonic();
    }
  }
}
