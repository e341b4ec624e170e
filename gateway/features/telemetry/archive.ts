import { MidgeError, quote, suggest } from '../../../runtime/base/errors.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import { DAY } from '../../../runtime/base/units.ts';
import type { About, Batch, SampleValue } from '../../../runtime/features/telemetry/wire-form.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import { isoTime, isPossibleTime } from '../../core/times.ts';

export interface Sample {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly value: SampleValue;
  /** The device's clock could not be relied on. */
  readonly isTimeUnsure: boolean;
  /** Its sender had been off, so nothing is known since the sample before. */
  readonly resumes?: boolean;
}

/** One input of one device. */
export interface Series extends Pick<About, 'unit' | 'holds'> {
  readonly device: string;
  readonly name: string;
  /** No sample is older. */
  readonly first: number;
  readonly latest: Sample;
  /** Rises with each change to any series. */
  readonly change: number;
}

/** From `since` up to, and not including, `until`. */
export interface Span {
  readonly since?: number;
  readonly until?: number;
}

const DEFAULT_RETENTION = 30 * DAY;
const MAX_SERIES_A_DEVICE = 256;
const PAGE = 2000;
const FIRST_LOOK_BACK = 60_000;

type Row = [value: SampleValue, isTimeUnsure?: boolean, resumes?: true];

const idOf = ({ device, name }: Pick<Series, 'device' | 'name'>): string => `${device}/${name}`;

const SERIES = defineTable<Series>('series', { codec: RECORD });
/** Keyed by series and time. */
const SAMPLES = defineTable<Row>('sample');

/** The fleet's samples, a row each in order of time, until they are older than the retention. */
export class TelemetryArchive {
  readonly updated: Signal;
  readonly #byDevice = new Map<string, Map<string, Series>>();
  #lastChange = 0;

  constructor(
    private readonly node: Node,
    readonly retention = DEFAULT_RETENTION,
  ) {
    this.updated = new Signal(node.services.clock);
  }

  async restore(): Promise<void> {
    for await (const [, series] of SERIES.scan(this.node.services.journal)) this.#index(series);
  }

  /** Enters samples in the journal's current commit. */
  add(device: string, batch: Batch): void {
    const { journal } = this.node.services;
    const known = this.#byDevice.get(device);
    const added = [...batch.series.keys()].filter((name) => !known?.has(name));
    if ((known?.size ?? 0) + added.length > MAX_SERIES_A_DEVICE)
      throw new MidgeError('quota', `a device may have ${MAX_SERIES_A_DEVICE} series of telemetry.`);
    const shift = this.#shiftFor(batch);
    const isTimeUnsure = batch.isTimeUnsure || shift !== 0;
    const oldest = this.#oldestKept;
    for (const [name, pairs] of batch.series) {
      const samples = pairs
        .map(([time, value]) => ({ time: time + shift, value, isTimeUnsure }))
        .filter(({ time }) => time >= oldest);
      const [head, last] = [samples[0], samples.at(-1)];
      if (!head || !last) continue;
      const table = SAMPLES.under(idOf({ device, name }));
      const about = batch.about.get(name);
      for (const { time, value } of samples) {
        const resumes = about?.resumes && time === head.time;
        const row: Row = resumes ? [value, isTimeUnsure, true] : isTimeUnsure ? [value, true] : [value];
        table.put(journal, time, row);
      }
      const { first = head.time, latest = last } = known?.get(name) ?? {};
      const { unit, holds } = about ?? known?.get(name) ?? {};
      this.#save({
        device,
        name,
        unit,
        holds,
        first: Math.min(first, head.time),
        latest: last.time < latest.time ? latest : last,
      });
    }
  }

  list(caller: Pick<Caller, 'reaches'>, only: { device?: string; name?: string; after?: number } = {}): Series[] {
    const { device, name, after = 0 } = only;
    return (device === undefined ? [...this.#byDevice.keys()].sort() : [device])
      .filter((candidate) => caller.reaches(candidate))
      .flatMap((candidate) => [...(this.#byDevice.get(candidate)?.values() ?? [])].sort(byName))
      .filter((series) => series.change > after && (name === undefined || series.name === name));
  }

  /** Like `list`, but a name or a device that has no telemetry is an error. */
  find(caller: Caller, device: string | undefined, name: string | undefined): Series[] {
    const found = this.list(caller, { device, name });
    if (found.length > 0 || (device ?? name) === undefined) return found;
    const names = [...new Set(this.list(caller, { device }).map((series) => series.name))];
    const hint = name !== undefined && names.length > 0 ? suggest(name, names) : 'List it with `midge telemetry`.';
    const subject = `${name === undefined ? '' : ` of ${quote(name)}`}${device === undefined ? '' : ` from ${quote(device)}`}`;
    throw new MidgeError('not-found', `there is no telemetry${subject}. ${hint}`);
  }

  /** Committed samples, oldest first, a page at a time. Other work runs between pages. */
  pages(series: Series, { since = 0, until }: Span): AsyncGenerator<Sample[]> {
    return this.#pages(series, { since: Math.max(since, this.#oldestKept), until });
  }

  /** The last sample before a time. Rows can be read only forwards, so it looks back twice as far each time. */
  async lastBefore(series: Series, time: number): Promise<Sample | undefined> {
    const oldest = Math.max(series.first, this.#oldestKept);
    for (let until = Math.min(time, series.latest.time + 1), reach = FIRST_LOOK_BACK; until > oldest; reach *= 2) {
      let last: Sample | undefined;
      for await (const page of this.pages(series, { since: until - reach, until })) last = page.at(-1);
      if (last) return last;
      until -= reach;
    }
    return undefined;
  }

  /** Erases the samples from before a time. It yields after each page. */
  async *eraseBefore(until: number): AsyncGenerator<void> {
    const { journal } = this.node.services;
    for (const series of this.list({ reaches: () => true }).filter(({ first }) => first < until)) {
      const table = SAMPLES.under(idOf(series));
      for await (const page of this.#pages(series, { until })) {
        for (const { time } of page) table.delete(journal, time);
        yield;
      }
      // More may have come while the disk was read.
      const ofDevice = this.#byDevice.get(series.device) as Map<string, Series>;
      const current = ofDevice.get(series.name) as Series;
      if (current.latest.time >= until) this.#save({ ...current, first: until });
      else {
        SERIES.delete(journal, idOf(series));
        ofDevice.delete(series.name);
        if (ofDevice.size === 0) this.#byDevice.delete(series.device);
      }
    }
  }

  async *#pages(series: Series, { since = 0, until = Number.POSITIVE_INFINITY }: Span): AsyncGenerator<Sample[]> {
    const { journal } = this.node.services;
    let page: Sample[] = [];
    await journal.settled();
    const rows = SAMPLES.under(idOf(series)).scanNumbered(journal, since > 0 ? since - 1 : undefined);
    for await (const [time, [value, isTimeUnsure = false, resumes]] of rows) {
      if (time >= until) break;
      if (page.push({ time, value, isTimeUnsure, resumes }) < PAGE) continue;
      yield await journal.settled(page);
      page = [];
    }
    if (page.length > 0) yield page;
  }

  get #oldestKept(): number {
    return Math.max(0, this.node.services.time.now() - this.retention);
  }

  /** Samples whose times cannot be right keep their spacing, and end when they arrived. */
  #shiftFor({ series, isTimeUnsure }: Batch): number {
    const now = this.node.services.time.now();
    const end = Math.max(...[...series.values()].map((samples) => samples.at(-1)?.[0] ?? 0));
    return isPossibleTime(end, now) && !(isTimeUnsure && end < this.#oldestKept) ? 0 : now - end;
  }

  #save(fields: Omit<Series, 'change'>): void {
    const series = { ...fields, change: this.#lastChange + 1 };
    this.#index(series);
    SERIES.putLazy(this.node.services.journal, idOf(series), series);
    this.updated.notify();
  }

  #index(series: Series): void {
    this.#byDevice.set(series.device, (this.#byDevice.get(series.device) ?? new Map()).set(series.name, series));
    this.#lastChange = Math.max(this.#lastChange, series.change);
  }
}

const byName = (a: Series, b: Series): number => (a.name < b.name ? -1 : 1);

/** A sample as the API gives it. */
export type ShownSample = Pick<Sample, 'value' | 'isTimeUnsure'> & { readonly at: string };

export const shown = ({ time, value, isTimeUnsure }: Sample): ShownSample => ({
  at: isoTime(time),
  value,
  isTimeUnsure,
});
