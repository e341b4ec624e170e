import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Value } from '../../../runtime/encoding/value.ts';
import type { Position } from '../../../runtime/features/reports/report.ts';
import type { Difference } from '../../features/reports/differences.ts';
import type { AnswerDelivery, AnswerEntry, VersionEntry } from '../../features/reports/history.ts';
import type { ReportDetails } from '../../features/reports/routes.ts';
import { useQuery } from '../data/use-query.ts';
import { Loaded } from '../parts/page.tsx';
import {
  Ago,
  Badge,
  capitalised,
  factsIn,
  formatCount,
  formatMoment,
  formatPosition,
  SafeText,
  type Tone,
} from '../parts/text.tsx';

const VERSION_EVENTS = { filed: 'Received', corrected: 'Corrected', overtaken: 'An earlier version came late' };

const DELIVERIES: Record<AnswerDelivery, readonly [Tone, string]> = {
  queued: ['busy', 'on its way'],
  'at-gateway': ['busy', 'on its way'],
  delivered: ['good', 'delivered'],
  expired: ['bad', 'expired'],
  refused: ['bad', 'refused'],
  'not-sent': ['bad', 'not sent'],
};

/** A page of a report's history as list items, after the earlier pages if those have been asked for. */
export function HistoryItems({
  report: { number, history, earlier },
}: {
  readonly report: ReportDetails;
}): JSX.Element {
  const [showsEarlier, setShowsEarlier] = useState(false);
  const before = useQuery(showsEarlier ? 'reports/:number' : undefined, { number, upTo: earlier });
  return (
    <>
      {showsEarlier && <Loaded query={before}>{(page) => <HistoryItems report={page} />}</Loaded>}
      {earlier > 0 && !showsEarlier && (
        <li>
          <button type="button" onClick={() => setShowsEarlier(true)}>
            Show earlier entries ({formatCount(earlier)})
          </button>
        </li>
      )}
      {history.map((entry, index) => (
        <li key={earlier + index}>{'id' in entry ? <VersionEvent entry={entry} /> : <AnswerEvent entry={entry} />}</li>
      ))}
    </>
  );
}

function VersionEvent({ entry }: { readonly entry: VersionEntry }): JSX.Element {
  const { type, receivedAt, severity, kind, place, changes } = entry;
  return (
    <>
      <strong>{VERSION_EVENTS[type]}</strong> <Ago time={receivedAt} />
      <p class="muted">
        {type === 'filed' && <SafeText text={[`${severity} ${kind}`, place].filter(Boolean).join(', ')} />}
        {type !== 'filed' && changes.length === 0 && 'Nothing changed.'}
        {type === 'overtaken' && changes.length > 0 && 'It has been corrected since:'}
      </p>
      {changes.map((change) => (
        <Change key={change.field} change={change} />
      ))}
    </>
  );
}

function Change({ change: { field, from, to } }: { readonly change: Difference }): JSX.Element {
  const name =
    field === 'observedAt' ? 'seen' : field === 'isTimeUnsure' ? 'timeUnsure' : field.replace('details.', '');
  const factOf = (value: Value) => factsIn({ [name]: value === null ? 'none' : readable(field, value) })[0] ?? [];
  const [[label, before], [, after]] = [factOf(from), factOf(to)];
  return (
    <p>
      {/* A device must not be able to pass one of its details off as the gateway's own fact. */}
      {field.startsWith('details.') && <span class="muted">Details · </span>}
      {label}: <del>{before}</del> → <ins>{after}</ins>
    </p>
  );
}

function readable(field: string, value: Value): Value {
  if (field === 'position') return formatPosition(value as Position);
  return field === 'observedAt' ? formatMoment(value as string) : value;
}

function AnswerEvent({ entry: { type, by, at, text, delivery } }: { readonly entry: AnswerEntry }): JSX.Element {
  return (
    <>
      <strong>{capitalised(type)}</strong> by {by} <Ago time={at} />{' '}
      {delivery && <Badge tone={DELIVERIES[delivery][0]}>{DELIVERIES[delivery][1]}</Badge>}
      {delivery === 'not-sent' && <p class="muted">Its device is not in this fleet.</p>}
      {text && (
        <p>
          <SafeText text={text} />
        </p>
      )}
    </>
  );
}
