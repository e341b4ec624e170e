import type { JSX } from 'preact';
import { useCommand } from '../data/use-command.ts';
import { Form, Problem } from './controls.tsx';

interface Props {
  readonly label: string;
  readonly action: string;
  readonly send: (text: string) => Promise<unknown>;
}

/** Something to say to people in the field. The text stays until the gateway has it. */
export function WordsForm({ label, action, send }: Props): JSX.Element {
  const { run, isBusy, problem } = useCommand();
  return (
    <Form onSubmit={(fields, form) => run(() => send(String(fields.get('text'))).then(() => form.reset()))}>
      <label>
        {label}
        <textarea name="text" rows={2} maxLength={1000} dir="auto" required />
      </label>
      <Problem text={problem} />
      <button type="submit" aria-busy={isBusy}>
        {action}
      </button>
    </Form>
  );
}
