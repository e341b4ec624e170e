import { MINUTE } from '../../../runtime/base/units.ts';
import { isoTime } from '../../core/times.ts';
import { type Sample, type Series, type ShownSample, shown, type TelemetryArchive } from './archive.ts';
import { heightOf } from './line.ts';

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
  /** The last sample before the span. Its value holds until the first point, outside the gaps. */
  readonly before: ShownSample | null;
  /** When nothing is known, since the sender was off or silent for too long. Those within one step are left out. */
  readonly gaps: readonly Gap[];
}

export interface Gap {
  readonly since: string;
  readonly until: string;
}

/** For a series whose sender does not say. It is a little over the telemetry bundle's usual heartbeat. */
const DEFAULT_HOLDS = 11 * MINUTE;

class Bucket {
  count = 0;
  sum = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;
  last: number | null = null;

  constructor(readonly time: number) {}

  add(sample: Sample): void {
    this.last = heightOf(sample);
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
  archive: TelemetryArchive,
  series: Series,
  { since, until }: { readonly since: number; readonly until: number },
  most: number,
): Promise<Chart> {
  const step = Math.max(1, Math.ceil((until - since) / most));
  const buckets = new Map<number, Bucket>();
  const indexOf = (time: number): number => Math.floor((time - since) / step);
  const before = await archive.lastBefore(series, since);
  const gaps: Gap[] = [];
  let previous = before;

  function noteSilence(end: number, resumes = false): void {
    if (!previous || !(resumes || end - previous.time > (series.holds ?? DEFAULT_HOLDS))) return;
    if (indexOf(previous.time) < indexOf(end) && end > since)
      gaps.push({ since: isoTime(Math.max(previous.time, since)), until: isoTime(end) });
  }

  for await (const page of archive.pages(series, { since, until })) {
    for (const sample of page) {
      noteSilence(sample.time, sample.resumes);
      previous = sample;
      const index = indexOf(sample.time);
      const bucket = buckets.get(index) ?? new Bucket(sample.time);
      bucket.add(sample);
      buckets.set(index, bucket);
    }
  }
  noteSilence(until);
  const points = [...buckets.values()].map(({ point }) => point);
  return { since: isoTime(since), until: isoTime(until), step, points, before: before ? shown(before) : null, gaps };
}
