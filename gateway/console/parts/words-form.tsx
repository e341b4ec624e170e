import type { JSX } from 'preact';
import { commandFor } from '../data/use-command.ts';
import { useDraft } from '../data/use-draft.ts';
import { CommandProblem, Form } from './controls.tsx';

interface Props<Result> {
  readonly label: string;
  readonly action: string;
  /** The call that takes the `text`. */
  readonly path: string;
  readonly onSent: (result: Result) => void;
}

/** Something to say to people in the field. The text stays until the gateway has it, and arrives once. */
export function WordsForm<Result>({ label, action, path, onSent }: Props<Result>): JSX.Element {
  const draft = useDraft(path, { text: '' });
  const command = commandFor(path);
  const submit = (): Promise<void> =>
    command.run(async (send) => {
      const result = await send<Result>('POST', path, draft.values);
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
