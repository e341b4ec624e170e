import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Input } from '../../../runtime/features/forms/input.ts';
import type { PhoneView } from '../node/phone.ts';
import { attempt, ui, useAnswer } from './connection.ts';
import { Draft } from './draft.tsx';
import { Button, Frame } from './frame.tsx';
import { saveInput } from './keystrokes.ts';
import { leaveSheet } from './places.ts';
import { Submission } from './submission.tsx';

type Edit = { readonly field: string; readonly input: Input; readonly number: number };

/** One form: a draft, then a submission, and a draft again if its agent gives it back. */
export function Sheet({ id, view }: { readonly id: number; readonly view: PhoneView }): JSX.Element | null {
  // The node answers a moment after each keystroke. Until then the page shows its own copy, or the caret would jump.
  const [edits, setEdits] = useState<readonly Edit[]>([]);
  const latest = edits.at(-1)?.number ?? 0;
  const answer = useAnswer(async () => {
    const draft = await ui.draft(id);
    return { draft, sent: draft ? undefined : (await ui.outbox()).find((sent) => sent.id === id), knows: latest };
  }, [latest]);
  if (!answer) return null;
  const { draft, sent, knows } = answer;
  if (sent) return <Submission sent={sent} view={view} />;
  if (!draft) {
    return (
      <Frame title="Report" view={view} footer={<Button onClick={leaveSheet}>Back</Button>}>
        <p class="empty">This form is no longer on the phone.</p>
      </Frame>
    );
  }

  const enter = (field: string, input: Input): void => {
    void attempt(() => saveInput(id, field, input));
    setEdits((earlier) => [
      ...earlier.filter((edit) => edit.field !== field),
      { field, input, number: (earlier.at(-1)?.number ?? 0) + 1 },
    ]);
  };
  const fields = draft.fields.map((field) => {
    const edit = edits.find((one) => one.field === field.name && one.number > knows);
    return edit ? { ...field, input: edit.input } : field;
  });
  return <Draft draft={{ ...draft, fields }} view={view} isEdited={latest > 0} onEnter={enter} />;
}
