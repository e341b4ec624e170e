import type { JSX } from 'preact';
import type { StoredReport } from '../../features/reports/records.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { Icon } from '../parts/icon.tsx';
import type { StableRow } from '../parts/stable-rows.tsx';
import { Ago, Badge, capitalised, formatPosition, SafeText } from '../parts/text.tsx';

export const whereOf = ({ place, position }: StoredReport): string =>
  place || (position ? formatPosition(position) : 'No place given');

export function ReportRow({ row: report, isGone }: Omit<StableRow<StoredReport>, 'key'>): JSX.Element {
  const { number, severity, kind, notes, device, observedAt, isTimeUnsure, acknowledgedAt, corrects } = report;
  return (
    <li class={isGone ? 'gone' : acknowledgedAt ? 'settled' : undefined} data-number={number}>
      <a href={linkTo('reports', number, useLocation().query)}>
        <span class={`dot ${severity}`} />
        <strong>
          <SafeText text={whereOf(report)} />
        </strong>
        <span class="when">
          <Ago time={observedAt} />
          {isTimeUnsure && '?'}
        </span>
        {notes && (
          <span class="notes">
            <SafeText text={notes} />
          </span>
        )}
        <span class="marks">
          <Badge tone={severity} />
          <span class="origin">
            {[`#${number}`, capitalised(kind), device, corrects && 'corrected'].filter(Boolean).join(' · ')}
          </span>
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
