import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { SEVERITIES } from '../../../runtime/reports/report.ts';
import type { Counts } from '../../reports/index/search.ts';
import type { StoredReport } from '../../reports/records.ts';
import type { ReportPage } from '../../routes/reports.ts';
import { saveFile } from '../data/api.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { useQuery } from '../data/use-query.ts';
import { Chooser, CommandButton, Search } from '../parts/controls.tsx';
import { Icon } from '../parts/icon.tsx';
import { Empty, Loaded } from '../parts/page.tsx';
import { Ago, Badge, capitalised, counted, formatCount, formatPosition, Said } from '../parts/text.tsx';
import { FILTER_NAMES, useFilter } from './filter.ts';

const PAGE_LENGTH = 50;
const EXPORTS = { csv: 'CSV', geojson: 'GeoJSON', cot: 'Cursor-on-Target' };

/** Whoever comes back from a report goes on from its place in the list. */
let lastOpened: number | undefined;

export function ReportList({ revision }: { readonly revision: number | undefined }): JSX.Element {
  const { query } = usePlace();
  const filter = useFilter();
  const when = (path: string): string | undefined => (revision === undefined ? undefined : path);
  const paging = { order: 'newest', limit: PAGE_LENGTH, after: query.after };
  const page = useQuery<ReportPage>(when('reports'), { ...filter, ...paging }, { revision });
  const { data: counts } = useQuery<Counts>(when('reports/counts'), filter, { revision });
  const isFiltered = FILTER_NAMES.some((name) => query[name]);

  return (
    <>
      <Filters kinds={Object.keys(counts?.byKind ?? {}).sort()} />
      <p class="summary" role="status">
        {counts && (
          <span>
            <strong>{counted(counts.total, 'report')}</strong>, {formatCount(counts.unacknowledged)} to acknowledge
            {query.device && ` from ${query.device}`}
            {query.near && ' at one spot'}
          </span>
        )}
        {isFiltered && <a href={linkTo('reports')}>Clear filters</a>}
      </p>
      <div class="scroll" key={query.after}>
        <Loaded query={page}>
          {({ reports, next }) =>
            reports.length === 0 && !query.after ? (
              <NoReports isFiltered={isFiltered} />
            ) : (
              <>
                <ul class="entries" aria-label="Reports">
                  {reports.map((report) => (
                    <Entry key={report.number} report={report} />
                  ))}
                </ul>
                <footer class="row">
                  {query.after && (
                    <a class="button" href={linkTo('reports', undefined, { ...query, after: '' })}>
                      Newest
                    </a>
                  )}
                  {next && (
                    <a class="button" href={linkTo('reports', undefined, { ...query, after: next })}>
                      Older
                    </a>
                  )}
                  <span class="muted">Export</span>
                  {Object.entries(EXPORTS).map(([format, name]) => (
                    <CommandButton
                      key={format}
                      class="plain"
                      work={() => saveFile('reports/export', { ...filter, format })}
                    >
                      {name}
                    </CommandButton>
                  ))}
                </footer>
              </>
            )
          }
        </Loaded>
      </div>
    </>
  );
}

function Filters({ kinds }: { readonly kinds: readonly string[] }): JSX.Element {
  const andAbove = SEVERITIES.slice(1).map((severity, index) => {
    const graver = SEVERITIES.slice(index + 1);
    return [graver.join(), `${capitalised(severity)}${graver.length > 1 ? ' and up' : ''}`] as const;
  });
  return (
    <div class="filters">
      <Search label="Search reports" />
      <Chooser name="severity" label="Severity" options={[['', 'Any severity'], ...andAbove.toReversed()]} />
      <Chooser
        name="kind"
        label="Kind"
        options={[['', 'Any kind'], ...kinds.map((kind) => [kind, capitalised(kind)] as const)]}
      />
      <Chooser
        name="acknowledged"
        label="Status"
        options={[
          ['', 'Any status'],
          ['false', 'To acknowledge'],
          ['true', 'Acknowledged'],
        ]}
      />
      <Chooser
        name="hours"
        label="Time seen"
        options={[
          ['', 'Any time'],
          ['1', 'Last hour'],
          ['6', 'Last 6 hours'],
          ['24', 'Last day'],
          ['168', 'Last week'],
        ]}
      />
    </div>
  );
}

export const whereOf = ({ place, position }: StoredReport): string =>
  place || (position ? formatPosition(position) : 'No place given');

function Entry({ report }: { readonly report: StoredReport }): JSX.Element {
  const { number, severity, kind, notes, device, observedAt, isTimeUnsure, acknowledgedAt, corrects } = report;
  const link = useRef<HTMLAnchorElement>(null);
  useLayoutEffect(() => {
    if (number !== lastOpened) return;
    lastOpened = undefined;
    link.current?.focus();
  }, []);
  const remember = (): void => {
    lastOpened = number;
  };
  return (
    <li class={acknowledgedAt ? 'settled' : undefined}>
      <a ref={link} href={linkTo('reports', number, usePlace().query)} onClick={remember}>
        <span class={`dot ${severity}`} />
        <strong>
          <Said text={whereOf(report)} />
        </strong>
        <span class="when">
          <Ago time={observedAt} />
          {isTimeUnsure && '?'}
        </span>
        {notes && (
          <span class="notes">
            <Said text={notes} />
          </span>
        )}
        <span class="marks">
          <Badge tone={severity} />
          {[capitalised(kind), device, corrects && 'corrected'].filter(Boolean).join(' · ')}
          {acknowledgedAt && (
            <span class="done">
              <Icon name="done" />
              Acknowledged
            </span>
          )}
        </span>
      </a>
    </li>
  );
}

function NoReports({ isFiltered }: { readonly isFiltered: boolean }): JSX.Element {
  if (isFiltered) return <Empty title="No report matches">Widen the filters, or clear them.</Empty>;
  return (
    <Empty title="No reports yet" command="midge deploy firmware-bundles/sitrep --to all">
      They show here as they arrive. To put the report forms on your devices:
    </Empty>
  );
}
