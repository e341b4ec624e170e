import type { Context } from 'midge-agents';

export type Sample = number | boolean | string | null;

/** What the gateway is told of a series with its first sample since the agent started. */
export type About = { unit?: string; holds: number; resumes: boolean };

/** Samples that have not been sent. Each series is a time and a value, then a step and a value for each one more. */
export type Batch = {
  series: Record<string, Sample[]>;
  /** The time of each series' last sample. */
  ends: Record<string, number>;
  about?: Record<string, About>;
  began: number;
  /** About how large it is as a message. */
  bytes: number;
  /** `guess`: the device had not learnt the time. `unsure`: nor can it now tell how wrong it was. */
  clock: 'known' | 'guess' | 'unsure';
};

type Batching = Context<{ batch: Batch | null }, unknown>;

/** With one more sample, it still fits the smallest profile's messages. */
const FULL = 3000;

/** @returns false if the outbox is full, and the batch is still here */
export function flush(ctx: Batching): boolean {
  const { batch } = ctx.state;
  if (!batch) return true;
  const content = { series: batch.series, clock: batch.clock === 'known' ? undefined : batch.clock };
  try {
    // In the lowest lane, so that a backlog holds up no alarm and no answer.
    ctx.send({
      performative: 'inform',
      receivers: ['ops@gateway'],
      ontology: 'midge-telemetry',
      priority: 'bulk',
      params: batch.about && { about: batch.about },
      content,
    });
  } catch (error) {
    if ((error as { code?: string }).code === 'quota') return false;
    throw error;
  }
  ctx.state.batch = null;
  return true;
}

/** @returns false if there is no room for it */
export function append(ctx: Batching, name: string, time: number, value: Sample, about?: About): boolean {
  const clock = ctx.isTimeKnown() ? 'known' : 'guess';
  const open = ctx.state.batch;
  // `about` describes the first sample of its series in a batch.
  const follows = open && Object.hasOwn(open.ends, name) && (about || time <= endOf(open, name, 0));
  const isClosed = open && (open.bytes >= FULL || open.clock !== clock || follows);
  if (isClosed && !flush(ctx)) return false;
  ctx.state.batch ??= { series: {}, ends: {}, began: time, bytes: 0, clock };
  const { batch } = ctx.state;
  if (!Object.hasOwn(batch.series, name)) {
    batch.series[name] = [];
    batch.bytes += name.length + 10;
  }
  if (about) {
    batch.about = { ...batch.about, [name]: about };
    batch.bytes += name.length + 36 + 3 * (about.unit?.length ?? 0);
  }
  batch.series[name]?.push(time - endOf(batch, name, 0), value);
  batch.ends[name] = time;
  batch.bytes += 14 + (typeof value === 'string' ? 3 * value.length : 0);
  return true;
}

const endOf = ({ ends }: Batch, name: string, ifNone: number): number =>
  Object.hasOwn(ends, name) ? (ends[name] as number) : ifNone;
