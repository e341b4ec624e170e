import { isoTime } from '../reports/records.ts';
import type { Sample } from './archive.ts';

/** The samples of one step. `true` counts as 1 and `false` as 0; text and gaps have no height. */
export interface ChartPoint {
  /** When its first sample was taken. */
  readonly at: string;
  readonly count: number;
  /** All `null` if the step has only gaps and text. */
  readonly min: number | null;
  readonly max: number | null;
  readonly mean: number | null;
  /** The value that holds until the next point, or `null` if a gap follows. */
  readonly last: number | null;
}

export interface Chart {
  readonly since: string;
  readonly until: string;
  /** In milliseconds. A step with no samples has no point. */
  readonly step: number;
  readonly points: readonly ChartPoint[];
}

class Bucket {
  count = 0;
  sum = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;
  last: number | null = null;

  constructor(readonly time: number) {}

  add({ value }: Sample): void {
    this.last = value === null || typeof value === 'string' ? null : Number(value);
    if (this.last === null) return;
    this.count++;
    this.sum += this.last;
    this.min = Math.min(this.min, this.last);
    this.max = Math.max(this.max, this.last);
  }

  get point(): ChartPoint {
    const { count, min, max, sum, last } = this;
    const heights = count > 0 ? { min, max, mean: sum / count } : { min: null, max: null, mean: null };
    return { at: isoTime(this.time), count, ...heights, last };
  }
}

/** Thins samples to at most `most` points. Each keeps its extremes, so that no spike is averaged away. */
export async function chartOf(
  pages: AsyncIterable<readonly Sample[]>,
  { since, until }: { readonly since: number; readonly until: number },
  most: number,
): Promise<Chart> {
  const step = Math.max(1, Math.ceil((until - since) / most));
  const buckets = new Map<number, Bucket>();
  for await (const page of pages) {
    for (const sample of page) {
      const index = Math.floor((sample.time - since) / step);
      const bucket = buckets.get(index) ?? new Bucket(sample.time);
      bucket.add(sample);
      buckets.set(index, bucket);
    }
  }
  const points = [...buckets.values()].map(({ point }) => point);
  return { since: isoTime(since), until: isoTime(until), step, points };
}
