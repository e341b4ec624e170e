import type { ShownSample } from '../../gateway/features/telemetry/archive.ts';
import type { Chart } from '../../gateway/features/telemetry/chart.ts';
import type { SeriesSummary } from '../../gateway/features/telemetry/routes.ts';
import { formatNumber } from '../../runtime/base/format-number.ts';
import { formatDuration } from '../../runtime/base/units.ts';
import { type ApiOptions, writeTo } from '../api/client.ts';
import { Follower, type FollowOptions } from '../api/follower.ts';
import { numberFrom, timeOr } from '../options/common.ts';
import { columns, printEach, printJson, printTable, remark } from '../terminal/output.ts';
import type { MidgeCommand, Verb } from './verb.ts';

type Spanned = ApiOptions & { readonly since?: string; readonly until?: string };

const withSpan = (command: MidgeCommand): MidgeCommand =>
  command
    .apiOptions()
    .option('--since <time>', 'taken at or after this time, or this long ago, such as 2h', timeOr('ago'))
    .option('--until <time>', 'taken before this time, or this long ago', timeOr('ago'));

export const telemetry: Verb = (program) => {
  const parent = program.verb(
    'telemetry',
    'read the samples that devices have sent',
    'midge telemetry pi-1',
    'midge telemetry export pi-1 --since 7d > week.csv',
  );

  parent
    .defaultVerb('list', 'show the latest sample of each series', 'midge telemetry pi-1 --follow')
    .apiOptions()
    .argument('[device]')
    .option('-f, --follow', 'go on printing as they change')
    .apiAction(async (api, device: string | undefined, options: FollowOptions) => {
      await new Follower(options).each(async (query) => {
        const { series, retention } = await api.get('telemetry', { device, ...query });
        if (options.json || options.follow) printEach(series, options, (one) => columns(...rowOf(one)));
        else if (series.length > 0) printTable(['DEVICE', 'NAME', 'TIME', 'VALUE'], series.map(rowOf));
        else remark(`There is no telemetry from the last ${formatDuration(retention)}. Deploy the telemetry bundle.`);
        return series.map(({ change }) => change);
      });
    });

  withSpan(
    parent.verb(
      'show <device> <name>',
      'print the samples of one series',
      'midge telemetry show pi-1 temperature --since 2h',
      'midge telemetry show pi-1 temperature --since 7d --points 28',
    ),
  )
    .option('--points <number>', 'thin them to this many steps (default span: a day)', numberFrom(1, 5000))
    .apiAction(async (api, device: string, name: string, options: Spanned & { points?: number }) => {
      const { until, points } = options;
      let { since } = options;
      const show = options.json ? printJson : showChart;
      if (points) return show(await api.get('telemetry/:device/:name/chart', { device, name, since, until, points }));
      do {
        const query = { device, name, since, until, limit: 10_000 };
        const { samples, next } = await api.get('telemetry/:device/:name', query);
        printEach(samples, options, (sample) => columns(...cellsOf(sample)));
        since = next ?? undefined;
      } while (since);
    });

  withSpan(
    parent.verb('export [device] [name]', 'write samples as CSV', 'midge telemetry export pi-1 --since 7d > week.csv'),
  ).apiAction((api, device: string | undefined, name: string | undefined, { since, until }: Spanned) =>
    api.download('telemetry/export', writeTo(process.stdout), { device, name, since, until }),
  );
};

const cellsOf = ({ at, isTimeUnsure, value, unit }: ShownSample & Pick<SeriesSummary, 'unit'>): string[] => [
  at + (isTimeUnsure ? '?' : ''),
  value === null ? 'no value' : `${JSON.stringify(value)} ${unit ?? ''}`.trim(),
];

const rowOf = (series: SeriesSummary): string[] => [series.device, series.name, ...cellsOf(series)];

function showChart(chart: Chart): void {
  const figure = (amount: number | null): string => (amount === null ? '' : formatNumber(amount));
  const rows = chart.points.map(({ at, count, min, mean, max }) => [at, ...[count, min, mean, max].map(figure)]);
  if (chart.before) remark(`Before this span: ${cellsOf(chart.before).join('  ')}`);
  printTable(['TIME', 'SAMPLES', 'MIN', 'MEAN', 'MAX'], rows);
  for (const { since, until } of chart.gaps) remark(`Nothing is known from ${since} to ${until}.`);
}
