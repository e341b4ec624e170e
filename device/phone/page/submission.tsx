import type { JSX } from 'preact';
import { writeMoment } from '../../../runtime/features/forms/moment.ts';
import { hasFailed, type SubmissionView } from '../../../runtime/features/ui/submissions.ts';
import { fullStatusOf } from '../../../runtime/features/ui/wording.ts';
import type { PhoneView } from '../node/phone.ts';
import { attempt, ui } from './connection.ts';
import { Button, Facts, Frame } from './frame.tsx';
import { isOutOfReach, NetworkHelp } from './network-help.tsx';
import { toneOf } from './outbox.tsx';
import { leaveSheet, showSheet } from './places.ts';

/** A submitted form, and what has become of it. */
export function Submission({ sent, view }: { readonly sent: SubmissionView; readonly view: PhoneView }): JSX.Element {
  const { id, title, status, reason, answers, submittedAt, replacedBy, canCorrect } = sent;
  const correct = async (): Promise<void> => showSheet(await ui.correct(id));
  const buttons = (
    <>
      {/* Under the thumb that has just pressed Send, a second tap must do no harm. */}
      {canCorrect && <Button onClick={() => attempt(correct)}>{hasFailed(status) ? 'Send again' : 'Correct'}</Button>}
      <Button kind="primary" onClick={leaveSheet}>
        Done
      </Button>
    </>
  );
  return (
    <Frame title={title} view={view} footer={buttons}>
      <p role="status" class={`verdict ${toneOf(sent)}`}>
        {[fullStatusOf(sent, view), reason, replacedBy !== undefined && 'A correction replaces it.']
          .filter(Boolean)
          .join(' ')}
      </p>
      {status === 'queued' && isOutOfReach(view) && <NetworkHelp />}
      <Facts
        facts={[
          ...answers.map(({ label, reading }) => [label, reading] as const),
          ['Filed', writeMoment(submittedAt, view.zone)],
        ]}
      />
    </Frame>
  );
}
