import type { Sample } from './archive.ts';
import type { Chart } from './chart.ts';

/** Where the line changes. At one whose `value` is `null` it breaks off. */
export interface Vertex {
  readonly time: number;
  readonly value: number | null;
  readonly min: number | null;
  readonly max: number | null;
  /** After the last sample: the value that holds, unless the sender has gone off since. */
  readonly presumed: number | null;
}

/** A chart as it is drawn. */
export interface Line {
  readonly vertices: readonly Vertex[];
  readonly until: number;
}

/** `true` counts as 1 and `false` as 0. */
export const heightOf = ({ value }: Pick<Sample, 'value'>): number | null =>
  value === null || typeof value === 'string' ? null : Number(value);

const level = (time: number, value: number | null): Vertex => ({ time, value, min: value, max: value, presumed: null });

export function lineOf({ points, before, gaps, ...span }: Chart): Line {
  const [since, until] = [Date.parse(span.since), Date.parse(span.until)];
  const known = points.map(({ at, last, min, max }) => ({ ...level(Date.parse(at), last), min, max }));
  if (before && known[0]?.time !== since) {
    const isInGap = gaps[0]?.since === span.since;
    known.unshift(level(since, isInGap ? null : heightOf(before)));
  }

  const vertices: Vertex[] = [];
  const gapStarts = new Map(gaps.map((gap) => [Date.parse(gap.until), Date.parse(gap.since)]));
  for (const [index, vertex] of known.entries()) {
    const next = known[index + 1];
    const end = next?.time ?? until;
    const gapStart = gapStarts.get(end);
    const { time, value } = vertex;
    if (gapStart === undefined && !next) {
      vertices.push({ ...vertex, presumed: value }, { ...level(until, null), presumed: value });
      continue;
    }
    vertices.push(vertex);
    if (value === null || (gapStart === undefined && next?.value !== null)) continue;
    // A line is drawn only between two values, so one that breaks off needs an end.
    const last = gapStart ?? end - 1;
    if (last > time) vertices.push(level(last, value));
    if (last + 1 < end) vertices.push(level(last + 1, null));
  }
  return { vertices, until };
}
