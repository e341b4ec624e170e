import type { JSX } from 'preact';
import { linkTo, linkToList, useLocation } from '../data/navigation.ts';
import { useQuery } from '../data/use-query.ts';
import { Icon } from '../parts/icon.tsx';
import { SafeText } from '../parts/text.tsx';
import { whereOf } from './report-row.tsx';

const WAITING = { severity: 'critical', acknowledged: false, order: 'newest', limit: 10 } as const;

/** Shows over every page the latest critical report that nobody has acknowledged, other than the one that is open. */
export function CriticalBanner(): JSX.Element | null {
  const { page, item, query } = useLocation();
  const { data } = useQuery('reports', WAITING, { every: 1500 });
  const [latest, ...others] = data?.reports.filter(({ number }) => page !== 'reports' || String(number) !== item) ?? [];
  if (!latest) return null;
  const link = page === 'reports' ? linkTo(page, latest.number, query) : linkToList('reports', latest.number);
  return (
    <a class="banner alert critical" href={link}>
      <Icon name="reports" />
      <strong>
        <SafeText text={`Critical: ${whereOf(latest)} (report ${latest.number})`} />
      </strong>
      <span>{others.length > 0 ? `Open 1 of ${others.length + 1}${data?.next ? '+' : ''}` : 'Open it'}</span>
    </a>
  );
}
