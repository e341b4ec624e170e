import type { Command } from 'commander';
import type { Input } from '../../gateway/client/calls.ts';
import type { StoredReport } from '../../gateway/features/reports/records.ts';
import type { ReportPage } from '../../gateway/features/reports/routes.ts';
import { SEVERITIES } from '../../runtime/features/reports/report.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { Follower } from '../api/follower.ts';
import { timeOr } from '../options/common.ts';
import { printEach, remark } from '../terminal/output.ts';
import { describeReport } from './text.ts';

const PAGE = 1000;

type Filter = Input<'GET', 'reports/counts'>;
export type Filtered = ApiOptions & Filter & { readonly newest?: true };
type ListOptions = Filtered & { readonly after?: number; readonly limit?: number; readonly follow?: true };

export function filterOf(options: Filtered): Filter {
  const { numbers, located, kind, severity, device, since, until, bbox, near, text, acknowledged } = options;
  return { numbers, located, kind, severity, device, since, until, bbox, near, text, acknowledged };
}

export const orderOf = ({ newest }: Filtered): 'newest' | 'oldest' => (newest ? 'newest' : 'oldest');

export function withFilters<T extends Command>(command: T): T {
  return command
    .option('--numbers <list>', 'only these reports, such as those of an alert')
    .option('--kind <list>', 'only these kinds, such as flood,fire')
    .option('--severity <list>', `only these, of ${SEVERITIES.join(',')}`)
    .option('--device <list>', 'only from these devices')
    .option('--since <time>', 'observed at or after this time, or this long ago, such as 2h', timeOr('ago'))
    .option('--until <time>', 'observed before this time, or this long ago', timeOr('ago'))
    .option('--bbox <west,south,east,north>', 'inside this box, in degrees')
    .option('--near <lat,lon,km>', 'within this distance of a point')
    .option('--text <words>', 'with all of these in the kind, place, notes, details or device, or with this number')
    .option('--located', 'only those that have a position')
    .option('--no-located', 'only those that have none')
    .option('--acknowledged', 'only those that have been acknowledged')
    .option('--no-acknowledged', 'only those that have not');
}

export async function listReports(api: ApiClient, options: ListOptions): Promise<void> {
  const follower = new Follower(options);
  const filter = filterOf(options);
  const printed = new Map<number, string>();
  let { after, limit: left = Number.POSITIVE_INFINITY } = options;
  let first: ReportPage | undefined;
  do {
    const query = { ...filter, order: orderOf(options), after, limit: Math.min(left, PAGE) };
    const page = await follower.read(() => api.get('reports', query));
    first ??= page;
    // What changes while the pages are read comes again as a change, and must not be printed twice.
    if (options.follow && page.change > first.change)
      for (const report of page.reports) printed.set(report.number, JSON.stringify(report));
    printEach(page.reports, options, describeReport);
    left -= page.reports.length;
    after = page.next ?? undefined;
  } while (after !== undefined && left > 0);

  if (first.reports.length === 0 && !options.follow && !options.json) remark('There are no such reports.');
  const isNews = (report: StoredReport): boolean => printed.get(report.number) !== JSON.stringify(report);
  for (let { change } = first; options.follow; ) {
    const news = await follower.read((wait) =>
      api.get('reports/changes', { ...filter, after: change, limit: PAGE, wait }),
    );
    printEach(news.reports.filter(isNews), options, describeReport);
    change = news.change;
  }
}
