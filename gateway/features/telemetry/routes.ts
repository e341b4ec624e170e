import * as v from 'valibot';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { DAY } from '../../../runtime/base/units.ts';
import { text } from '../../../runtime/features/reports/checks.ts';
import { route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { CSV_MEDIA_TYPE, csvOf } from '../../core/api/csv.ts';
import { Download } from '../../core/api/download.ts';
import { FOLLOW_FIELDS, upTo } from '../../core/api/fields.ts';
import { searchFor } from '../../core/api/search-words.ts';
import { isoTime, Moment } from '../../core/times.ts';
import { type Sample, type Series, type ShownSample, type Span, shown, type TelemetryArchive } from './archive.ts';
import { type Chart, chartOf } from './chart.ts';

export type SeriesSummary = ShownSample & Pick<Series, 'device' | 'name' | 'unit' | 'change'>;

export interface SeriesList {
  /** For how many milliseconds samples are kept. */
  readonly retention: number;
  readonly series: readonly SeriesSummary[];
}

export interface SamplePage {
  readonly samples: readonly ShownSample[];
  /** The `since` for the next page, if there is one. */
  readonly next: string | null;
}

type ExportRow = readonly [Series, Sample];

const SPAN = { since: v.optional(Moment), until: v.optional(Moment) };
const ONE = { device: v.string(), name: v.string() };
const SOME = { device: v.optional(v.string()), name: v.optional(v.string()) };

const COLUMNS: Record<string, (row: ExportRow) => unknown> = {
  time: ([, { time }]) => isoTime(time),
  device: ([{ device }]) => device,
  name: ([{ name }]) => name,
  value: ([, { value }]) => value,
  isTimeUnsure: ([, { isTimeUnsure }]) => isTimeUnsure,
};

export function telemetryRoutes(node: Node, telemetry: TelemetryArchive) {
  const { journal, time } = node.services;

  async function* rowsOf(all: readonly Series[], span: Span): AsyncGenerator<ExportRow[]> {
    for (const series of all)
      for await (const page of telemetry.pages(series, span)) yield page.map((sample) => [series, sample]);
  }

  return [
    /** Lists the series, each with its latest sample. */
    route(
      'GET',
      '/v1/telemetry',
      'read',
      { ...SOME, ...FOLLOW_FIELDS },
      async ({ wait, ...only }, { caller, signal }): Promise<SeriesList> => {
        await telemetry.updated.until(() => telemetry.list(caller, only).length > 0, wait, signal);
        const series = telemetry
          .list(caller, only)
          .map(({ device, name, latest, unit, change }) => ({ device, name, ...shown(latest), unit, change }));
        return journal.settled({ retention: telemetry.retention, series });
      },
    ),

    /** Exports samples as CSV. `text` keeps to the series whose device and name have its words. */
    route(
      'GET',
      '/v1/telemetry/export',
      'read',
      { ...SOME, ...SPAN, text: v.optional(text(200)) },
      ({ device, name, text = '', ...span }, { caller }) => {
        const isSought = searchFor(text);
        const all = telemetry
          .find(caller, device, name)
          .filter((series) => isSought(`${series.device} ${series.name}`));
        const rows = rowsOf(all, checkSpan(span));
        return new Download('telemetry.csv', CSV_MEDIA_TYPE, csvOf(COLUMNS, rows));
      },
    ),

    /** Gives a page of one series' samples, oldest first. */
    route(
      'GET',
      '/v1/telemetry/:device/:name',
      'read',
      { ...ONE, ...SPAN, limit: upTo(10_000, 1000) },
      async ({ device, name, limit, ...span }, { caller }): Promise<SamplePage> => {
        const [series] = telemetry.find(caller, device, name);
        const samples: ShownSample[] = [];
        for await (const page of telemetry.pages(series as Series, checkSpan(span)))
          if (samples.push(...page.map(shown)) > limit) break;
        return { samples: samples.slice(0, limit), next: samples[limit]?.at ?? null };
      },
    ),

    /** Gives one series in equal steps, with the least, mean and most of each. */
    route(
      'GET',
      '/v1/telemetry/:device/:name/chart',
      'read',
      { ...ONE, ...SPAN, points: upTo(5000, 500) },
      ({ device, name, points, until = time.now() + 1, since = until - DAY }, { caller }): Promise<Chart> => {
        const [series] = telemetry.find(caller, device, name);
        return chartOf(telemetry, series as Series, checkSpan({ since, until }), points);
      },
    ),
  ];
}

function checkSpan<Given extends Span>(span: Given): Given {
  const { since = 0, until = Number.POSITIVE_INFINITY } = span;
  if (since < until) return span;
  throw new MidgeError('bad-input', `"since" is wrong: it must be before "until", which is ${isoTime(until)}.`);
}
