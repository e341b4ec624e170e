import type { JSX } from 'preact';
import { writeMoment } from '../../../runtime/features/forms/moment.ts';
import { hasFailed, isUnderWay, type SubmissionView } from '../../../runtime/features/ui/submissions.ts';
import { shortStatusOf } from '../../../runtime/features/ui/wording.ts';
import { Card } from './frame.tsx';
import { showSheet } from './places.ts';

type Props = { readonly outbox: readonly SubmissionView[]; readonly zone: string };

export function Outbox({ outbox, zone }: Props): JSX.Element {
  if (outbox.length === 0) return <p class="empty">Nothing sent yet. Choose Report to fill in a form.</p>;
  return (
    <>
      {outbox.map((sent) => (
        <Card
          key={sent.id}
          title={sent.summary || sent.title}
          detail={
            <>
              {sent.title}, <time>{writeMoment(sent.submittedAt, zone)}</time>
            </>
          }
          onClick={() => showSheet(sent.id)}
        >
          <span class={`status ${toneOf(sent)}`}>{shortStatusOf(sent)}</span>
        </Card>
      ))}
    </>
  );
}

export function toneOf({ status, replacedBy }: SubmissionView): 'good' | 'pending' | 'bad' | 'past' {
  if (replacedBy !== undefined || status === 'unknown') return 'past';
  if (hasFailed(status)) return 'bad';
  return isUnderWay(status) ? 'pending' : 'good';
}
