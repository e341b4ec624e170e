import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { GATEWAY } from '../../../runtime/acl/address.ts';
import type { StoredReport } from '../../features/reports/records.ts';
import type { ReportDetails } from '../../features/reports/routes.ts';
import { useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import type { Query } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Back, Heading, Loaded } from '../parts/page.tsx';
import { Badge, capitalised, Facts, factsIn, formatMoment, formatPosition, SafeText } from '../parts/text.tsx';
import { TextForm } from '../parts/text-form.tsx';
import { HistoryItems } from './report-history.tsx';
import { whereOf } from './report-row.tsx';

type Shown = StoredReport | ReportDetails;

interface Props {
  readonly report: Query<ReportDetails>;
  /** The list's copy, shown until the details come, and so during an outage. */
  readonly listed: StoredReport | undefined;
}

export function ReportPanel({ report, listed }: Props): JSX.Element {
  const isAwaited = !report.data && !report.problem;
  return (
    <article class="scroll sheet">
      <Back to={linkTo('reports', undefined, useLocation().query)}>Reports</Back>
      <Loaded<Shown> query={isAwaited ? { ...report, data: listed } : report}>
        {(details) => <Report report={details} onChange={report.refresh} />}
      </Loaded>
    </article>
  );
}

interface ReportProps {
  readonly report: Shown;
  readonly onChange: () => void;
}

function Report({ report, onChange }: ReportProps): JSX.Element {
  const { number, kind, severity, notes, position, device, observedAt, isTimeUnsure, acknowledgedAt } = report;
  const maySend = useMay('send');
  const isByVoice = device === GATEWAY;
  return (
    <>
      <div>
        <Heading>
          <SafeText text={whereOf(report)} />
        </Heading>
        <p class="marks">
          <Badge tone={severity} />
          {capitalised(kind)} · Report {number}
          {acknowledgedAt && <Badge tone="good">acknowledged</Badge>}
        </p>
      </div>
      {notes && (
        <p>
          <SafeText text={notes} />
        </p>
      )}
      {/* In a list of their own, so that a device cannot pass its details off as the gateway's facts. */}
      {report.details && <Facts facts={factsIn(report.details)} />}
      <Facts
        facts={[
          ['Seen', `${formatMoment(observedAt)}${isTimeUnsure ? ', by a clock that was not set' : ''}`],
          ['Position', position ? formatPosition(position) : 'none, so it is not on the map'],
          ['Filed on', isByVoice ? 'the gateway' : <a href={linkTo('devices', device)}>{device}</a>],
        ]}
      />
      {maySend && !acknowledgedAt && <Acknowledge report={report} onChange={onChange} />}
      {'history' in report ? (
        <ol class="history" aria-label="History">
          <HistoryItems report={report} />
        </ol>
      ) : (
        <p class="loading">Its history has not come yet.</p>
      )}
      {maySend && (
        <TextForm
          label={isByVoice ? 'Note what was answered' : `Reply to ${device}`}
          action={isByVoice ? 'Add note' : 'Send reply'}
          id={`reports/${number}/replies`}
          post={(send, text) => send('POST', 'reports/:number/replies', { number, text })}
          onSent={onChange}
        />
      )}
    </>
  );
}

/** Asks first if the report was corrected while it was open. */
function Acknowledge({ report: { number, id }, onChange }: ReportProps): JSX.Element {
  const [openedId] = useState(id);
  const confirm = {
    question: 'Acknowledge it as it is now?',
    consequence: `Report ${number} has been corrected while you had it open. Its history shows what changed.`,
    action: 'Acknowledge',
  };
  return (
    <CommandButton
      class="primary"
      confirm={id === openedId ? undefined : confirm}
      work={(send) => send('POST', 'reports/:number/acknowledge', { number, id }).finally(onChange)}
    >
      Acknowledge
    </CommandButton>
  );
}
