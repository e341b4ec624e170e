import type { JSX } from 'preact';
import { SEVERITIES } from '../../../runtime/features/reports/report.ts';
import { queryOf } from '../../client/url.ts';
import type { Counts } from '../../features/reports/index/search.ts';
import type { ReportPage } from '../../features/reports/routes.ts';
import { api, SLOW_EXPORT, saveFile } from '../data/api.ts';
import { useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { FILTER_NAMES, useFilter, useFiltered } from '../data/report-filter.ts';
import type { Query } from '../data/use-query.ts';
import { deployCommand } from '../parts/commands.ts';
import { Chooser, CommandButton, LinkButton, Search } from '../parts/controls.tsx';
import { Empty, Loaded } from '../parts/page.tsx';
import { StableRows } from '../parts/stable-rows.tsx';
import { capitalised, counted, formatCount } from '../parts/text.tsx';
import { useListPosition } from './list-position.ts';
import { ReportRow } from './report-row.tsx';

const PAGE_LENGTH = 50;
const EXPORTS = [
  ['csv', 'CSV'],
  ['geojson', 'GeoJSON'],
  ['cot', 'ATAK package'],
] as const;

interface Listing {
  readonly page: Query<ReportPage>;
  readonly counts: Counts | undefined;
  /** How many of them have no position. */
  readonly unlocated: number;
}

/** It is read while a report is open too, so that the list is there at once on the way back. */
export function useListing(revision: number | undefined): Listing {
  const paging = { order: 'newest', limit: PAGE_LENGTH, after: useLocation().query.after } as const;
  const page = useFiltered('reports', revision, paging);
  const counts = useFiltered('reports/counts', revision);
  const unlocated = useFiltered('reports/counts', revision, { located: false });
  return { page, counts: counts.data, unlocated: unlocated.data?.total ?? 0 };
}

export function ReportList({ page, counts, unlocated }: Listing): JSX.Element {
  const { query } = useLocation();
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
            {query.numbers && ', of one alert'}
            {query.located === 'false' && ', with no position'}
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
                <Rows reports={reports} isForEarlierQuery={page.isForEarlierQuery} />
                <Footer next={next} isFiltered={isFiltered} unlocated={query.located ? 0 : unlocated} />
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

function Rows({
  reports,
  isForEarlierQuery,
}: Pick<ReportPage, 'reports'> & Pick<Query<unknown>, 'isForEarlierQuery'>): JSX.Element {
  const list = useListPosition(queryOf(useLocation().query));
  return (
    <StableRows rows={reports} keyOf={({ number }) => number} view={isForEarlierQuery}>
      {(rows) => (
        <ul ref={list} class="entries" aria-label="Reports">
          {rows.map(({ key, row, isGone }) => (
            <ReportRow key={key} row={row} isGone={isGone} />
          ))}
        </ul>
      )}
    </StableRows>
  );
}

interface FooterProps {
  readonly next: number | null;
  readonly isFiltered: boolean;
  readonly unlocated: number;
}

function Footer({ next, isFiltered, unlocated }: FooterProps): JSX.Element {
  const { query } = useLocation();
  const filter = useFilter();
  const pageAfter = (after?: number): string => linkTo('reports', undefined, { ...query, after });
  return (
    <footer class="stack">
      {(query.after || next) && (
        <div class="row">
          {query.after && <LinkButton to={pageAfter()}>Newest</LinkButton>}
          {next && <LinkButton to={pageAfter(next)}>Older</LinkButton>}
        </div>
      )}
      <div class="row">
        <span class="muted">{isFiltered ? 'Export matches' : 'Export all'}</span>
        {EXPORTS.map(([format, name]) => (
          <CommandButton
            key={format}
            class="plain"
            work={() => api.download('reports/export', saveFile, { ...filter, format }, SLOW_EXPORT)}
          >
            {name}
          </CommandButton>
        ))}
      </div>
      {unlocated > 0 && (
        <small class="muted">
          <a href={linkTo('reports', undefined, { ...query, after: '', located: false })}>
            {counted(unlocated, 'report')} with no position
          </a>
          : not on the map, and only in a table in the ATAK package.
        </small>
      )}
    </footer>
  );
}

function NoReports({ isFiltered }: { readonly isFiltered: boolean }): JSX.Element {
  const command = useMay('deploy') ? deployCommand('sitrep', 'all') : undefined;
  if (isFiltered) return <Empty title="No report matches">Widen the filters, or clear them.</Empty>;
  return (
    <Empty title="No reports yet" command={command}>
      They show here as they arrive.{command && ' To put the report forms on your devices:'}
    </Empty>
  );
}
