import type { JSX } from 'preact';
import { useDraft } from '../data/tab-storage.ts';
import { commandFor, type Send } from '../data/use-command.ts';
import { CommandProblem, Form } from './controls.tsx';

interface Props<Result> {
  readonly label: string;
  readonly action: string;
  /** Names the draft, and the call that is in doubt, in the tab's storage. */
  readonly id: string;
  readonly post: (send: Send, text: string) => Promise<Result>;
  readonly onSent: (result: Result) => void;
}

/** A message to people in the field. The text stays until the gateway has it, and arrives once. */
export function TextForm<Result>({ label, action, id, post, onSent }: Props<Result>): JSX.Element {
  const draft = useDraft(id, { text: '' });
  const command = commandFor(id);
  const submit = (): Promise<void> =>
    command.run(async (send) => {
      const result = await post(send, draft.values.text);
      draft.clear();
      onSent(result);
    });
  return (
    <Form onSubmit={submit}>
      <label>
        {label}
        <textarea {...draft.field('text')} rows={2} maxLength={1000} dir="auto" required />
      </label>
      <button type="submit" aria-busy={command.isBusy}>
        {action}
      </button>
      <CommandProblem command={command} />
    </Form>
  );
}
