import type { JSX } from 'preact';
import type { DraftView } from '../../../runtime/features/ui/drafts.ts';
import type { SubmissionView } from '../../../runtime/features/ui/submissions.ts';
import type { OfferedForm } from '../../../runtime/features/ui/ui.ts';
import { attempt, ui } from './connection.ts';
import { begunHere } from './draft.tsx';
import { Button, Card } from './frame.tsx';
import { Outbox } from './outbox.tsx';
import { showSheet } from './places.ts';

interface Props {
  readonly forms: readonly OfferedForm[];
  readonly drafts: readonly DraftView[];
  readonly latest: readonly SubmissionView[];
  readonly zone: string;
}

/** The drafts or else the last report, and under them the forms that can be begun. */
export function Reporting({ forms, drafts, latest, zone }: Props): JSX.Element {
  const isFromSeveral = new Set(forms.map(({ agent }) => agent)).size > 1;
  return (
    <>
      {drafts.length > 0 && <h2>Not sent yet</h2>}
      {drafts.map(({ id, title, summary, refusal }) => (
        <Card key={id} title={summary || title} detail={title} onClick={() => showSheet(id)}>
          <span class={refusal ? 'status bad' : 'status'}>{refusal ? 'not accepted' : 'draft'}</span>
        </Card>
      ))}
      {drafts.length === 0 && latest.length > 0 && (
        <>
          <h2>Last report</h2>
          <Outbox outbox={latest} zone={zone} />
        </>
      )}
      {forms.length === 0 ? (
        <p class="empty">No forms yet. They come from the gateway, when an app such as sitrep is deployed.</p>
      ) : (
        <section class="forms">
          <h2>New report</h2>
          {forms.map((form) => (
            <Button key={`${form.agent} ${form.name}`} kind="primary" onClick={() => attempt(() => begin(form))}>
              {form.title}
              {isFromSeveral && <small>{form.agent}</small>}
            </Button>
          ))}
        </section>
      )}
    </>
  );
}

async function begin({ agent, name }: OfferedForm): Promise<void> {
  const id = await ui.begin(agent, name);
  begunHere.add(id);
  showSheet(id);
}
