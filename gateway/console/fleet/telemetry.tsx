import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatDuration } from '../../../runtime/base/units.ts';
import type { Chart } from '../../features/telemetry/chart.ts';
import { lineOf } from '../../features/telemetry/line.ts';
import type { SeriesSummary } from '../../features/telemetry/routes.ts';
import { api, now, SLOW_EXPORT, saveFile } from '../data/api.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { useQuery } from '../data/use-query.ts';
import { deployCommand } from '../parts/commands.ts';
import { Chooser, CommandButton, matches, Search } from '../parts/controls.tsx';
import { Back, Card, Empty, Loaded, NoMatch, Page } from '../parts/page.tsx';
import { Plot, type PlotProps } from '../parts/plot.tsx';
import { Ago, counted, formatCount, formatMoment, Reading } from '../parts/text.tsx';

const SPANS = [
  ['60', 'Last hour'],
  ['10', 'Last 10 minutes'],
  ['1440', 'Last day'],
  ['10080', 'Last week'],
  ['43200', 'Last 30 days'],
] as const;
const CHARTS_AT_ONCE = 12;
const POINTS = 400;

/** Advances in steps of one point, so that a long span is not read again for each new sample. */
function startOf(span: number): string {
  const step = Math.max(2000, span / POINTS);
  return new Date(Math.floor(now() / step) * step - span).toISOString();
}

export function TelemetryPage({ device }: { readonly device: string | undefined }): JSX.Element {
  const { text, minutes } = useLocation().query;
  const list = useQuery('telemetry', { device }, { every: 2000 });
  const [shown, setShown] = useState(CHARTS_AT_ONCE);
  const since = startOf(Number((SPANS.find(([value]) => value === minutes) ?? SPANS[0])[0]) * 60_000);
  const all = list.data?.series ?? [];
  const found = all.filter((series) => matches(text, series.device, series.name));
  return (
    <Page
      title={device ? `Telemetry of ${device}` : 'Telemetry'}
      back={device ? <Back to={linkTo('devices', device)}>{device}</Back> : undefined}
      lead={list.data && `The gateway keeps samples for ${formatDuration(list.data.retention)}.`}
      tools={
        all.length > 0 && (
          <>
            <Search label="Search inputs and devices" />
            <Chooser name="minutes" label="Span" options={SPANS} />
            <CommandButton
              work={() => api.download('telemetry/export', saveFile, { device, text, since }, SLOW_EXPORT)}
            >
              {text ? 'Export these' : 'Export all'}
            </CommandButton>
          </>
        )
      }
    >
      <Loaded query={list}>
        {() => (
          <>
            {all.length === 0 && (
              <Empty title="No telemetry yet" command={deployCommand('telemetry', device ?? 'all')}>
                To have a device send samples of its inputs:
              </Empty>
            )}
            {all.length > 0 && found.length === 0 && <NoMatch />}
            <div class="cards wide">
              {found.slice(0, shown).map((series) => (
                <SeriesCard key={`${series.device}/${series.name}`} series={series} since={since} />
              ))}
            </div>
            {found.length > shown && (
              <button type="button" onClick={() => setShown(shown + CHARTS_AT_ONCE)}>
                Show more of the {formatCount(found.length)}
              </button>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function SeriesCard({ series, since }: { readonly series: SeriesSummary; readonly since: string }): JSX.Element {
  const { device, name, value, unit, at, isTimeUnsure } = series;
  const query = { device, name, since, points: POINTS };
  const chart = useQuery('telemetry/:device/:name/chart', query, { key: useLocation().query.minutes ?? '' });
  return (
    <Card
      title={`${name} on ${device}`}
      tools={
        <CommandButton
          class="plain"
          work={() => api.download('telemetry/export', saveFile, { device, name, since }, SLOW_EXPORT)}
        >
          Export CSV
        </CommandButton>
      }
    >
      <p class="figure">
        <Reading value={value} unit={unit} />{' '}
        <small>
          <Ago time={at} />
          {isTimeUnsure && ', by a clock that was not set'}
        </small>
      </p>
      <Loaded query={chart}>
        {(data) => <History chart={data} unit={unit} isSwitch={typeof value === 'boolean'} />}
      </Loaded>
    </Card>
  );
}

function History({ chart, unit, isSwitch }: { readonly chart: Chart } & Omit<PlotProps, 'line'>): JSX.Element {
  const line = useMemo(() => lineOf(chart), [chart]);
  const { gaps, before } = chart;
  const gap = gaps.at(-1);
  const isBlank = line.vertices.every(({ max }) => max === null);
  return (
    <>
      {isBlank ? (
        <p class="muted">There is nothing to chart in this span.</p>
      ) : (
        <Plot line={line} unit={unit} isSwitch={isSwitch} />
      )}
      {gap && (
        <small class="muted">
          No samples from {formatMoment(gap.since)} to {gap.until === chart.until ? 'now' : formatMoment(gap.until)}
          {gaps.length > 1 && `, or in ${counted(gaps.length - 1, 'earlier gap')}`}.
        </small>
      )}
      {before && gaps[0]?.since === chart.since && (
        <small class="muted">
          Before this span it was <Reading value={before.value} unit={unit} />, at {formatMoment(before.at)}.
        </small>
      )}
    </>
  );
}
