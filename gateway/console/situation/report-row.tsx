import type { JSX } from 'preact';
import type { StoredReport } from '../../features/reports/records.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { Icon } from '../parts/icon.tsx';
import type { SteadyRow } from '../parts/steady.tsx';
import { Ago, Badge, capitalised, formatPosition, Said } from '../parts/text.tsx';

export const whereOf = ({ place, position }: StoredReport): string =>
  place || (position ? formatPosition(position) : 'No place given');

export function ReportRow({ row: report, isGone }: Omit<SteadyRow<StoredReport>, 'key'>): JSX.Element {
  const { number, severity, kind, notes, device, observedAt, isTimeUnsure, acknowledgedAt, corrects } = report;
  return (
    <li class={isGone ? 'gone' : acknowledgedAt ? 'settled' : undefined} data-number={number}>
      <a href={linkTo('reports', number, usePlace().query)}>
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
