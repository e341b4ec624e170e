import type { JSX } from 'preact';
import { GATEWAY } from '../../../runtime/acl/address.ts';
import type { DeliveryStatus } from '../../../runtime/node/deliveries.ts';
import type { HistoryEntry } from '../../reports/history.ts';
import type { ReportDetails } from '../../routes/reports.ts';
import { call } from '../data/api.ts';
import { useMay } from '../data/holder.ts';
import { linkTo, usePlace } from '../data/place.ts';
import type { Query } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Back, Heading, Loaded } from '../parts/page.tsx';
import {
  Ago,
  Badge,
  capitalised,
  Facts,
  factsIn,
  formatMoment,
  formatPosition,
  Said,
  type Tone,
} from '../parts/text.tsx';
import { WordsForm } from '../parts/words-form.tsx';
import { whereOf } from './report-list.tsx';

export function ReportPanel({ report }: { readonly report: Query<ReportDetails> }): JSX.Element {
  return (
    <article class="scroll sheet">
      <Back to={linkTo('reports', undefined, usePlace().query)}>Reports</Back>
      <Loaded query={report}>{(details) => <Report report={details} onChange={report.refresh} />}</Loaded>
    </article>
  );
}

function Report({ report, onChange }: { readonly report: ReportDetails; readonly onChange: () => void }): JSX.Element {
  const { number, id, kind, severity, notes, position, device, observedAt, isTimeUnsure, acknowledgedAt } = report;
  const maySend = useMay('send');
  const answer = (path: string, fields: Record<string, string>): Promise<unknown> =>
    call('POST', `reports/${number}/${path}`, fields).finally(onChange);
  const isByVoice = device === GATEWAY;
  return (
    <>
      <div>
        <Heading>
          <Said text={whereOf(report)} />
        </Heading>
        <p class="marks">
          <Badge tone={severity} />
          {capitalised(kind)} · Report {number}
          {acknowledgedAt && <Badge tone="good">acknowledged</Badge>}
        </p>
      </div>
      {notes && (
        <p>
          <Said text={notes} />
        </p>
      )}
      {/* Apart from the gateway's own facts, so that a device cannot pass one of these off as one of those. */}
      {report.details && <Facts facts={factsIn(report.details)} />}
      <Facts
        facts={[
          ['Seen', `${formatMoment(observedAt)}${isTimeUnsure ? ', by a clock that was not set' : ''}`],
          ['Position', position && formatPosition(position)],
          [
            'Filed on',
            isByVoice ? (
              'the gateway'
            ) : (
              <a key="device" href={linkTo('devices', device)}>
                {device}
              </a>
            ),
          ],
        ]}
      />
      {maySend && !acknowledgedAt && (
        <CommandButton class="primary" work={() => answer('acknowledge', { id })}>
          Acknowledge
        </CommandButton>
      )}
      <ol class="history" aria-label="History">
        {report.history.map((entry, index) => (
          <Event key={index} entry={entry} />
        ))}
      </ol>
      {maySend && (
        <WordsForm
          label={isByVoice ? 'Note what was answered' : `Reply to ${device}`}
          action={isByVoice ? 'Add note' : 'Send reply'}
          send={(text) => answer('replies', { text })}
        />
      )}
    </>
  );
}

const VERSION_EVENTS = { filed: 'Received', corrected: 'Corrected', overtaken: 'An earlier version came late' };

const DELIVERIES: Record<DeliveryStatus, readonly [Tone, string]> = {
  queued: ['busy', 'on its way'],
  'at-gateway': ['busy', 'on its way'],
  delivered: ['good', 'delivered'],
  expired: ['bad', 'expired'],
  refused: ['bad', 'refused'],
};

function Event({ entry }: { readonly entry: HistoryEntry }): JSX.Element {
  if ('id' in entry) {
    return (
      <li>
        <strong>{VERSION_EVENTS[entry.type]}</strong> <Ago time={entry.receivedAt} />
        <p class="muted">
          <Said text={[`${entry.severity} ${entry.kind}`, entry.place].filter(Boolean).join(', ')} />
        </p>
      </li>
    );
  }
  const { type, by, at, text, delivery } = entry;
  return (
    <li>
      <strong>{capitalised(type)}</strong> by {by} <Ago time={at} />{' '}
      {delivery && <Badge tone={DELIVERIES[delivery][0]}>{DELIVERIES[delivery][1]}</Badge>}
      {text && (
        <p>
          <Said text={text} />
        </p>
      )}
    </li>
  );
}
