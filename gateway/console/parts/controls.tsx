import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { searchFor } from '../../core/api/search-words.ts';
import { updateQuery, useLocation } from '../data/navigation.ts';
import { type Command, useCommand, type Work } from '../data/use-command.ts';
import { type Confirmation, ConfirmDialog } from './confirm.tsx';
import { capitalised, SafeText } from './text.tsx';

/** The gateway's messages are written for a terminal too: they start in lower case, and have commands in backticks. */
export function Problem({ text }: { readonly text: string | null | undefined }): JSX.Element | null {
  if (!text) return null;
  const sentence = /^(the|there|that|this|a|an|no|it|expected|cannot) /.test(text) ? capitalised(text) : text;
  return (
    <p class="problem" role="alert">
      {sentence.split('`').map((part, index) => {
        const shown = <SafeText key={index} text={part} />;
        return index % 2 === 0 ? shown : <code key={index}>{shown}</code>;
      })}
    </p>
  );
}

/** Why a command failed, or that nobody knows whether it did. */
export function CommandProblem({ command }: { readonly command: Command }): JSX.Element {
  return (
    <>
      {command.inDoubt && (
        <p class="problem" role="alert">
          No answer came, so it is not known whether this was done.{' '}
          {command.isSafeToRepeat
            ? 'It is safe to send it again unchanged: it will not be done twice.'
            : 'Check before you send it again.'}
          <button type="button" class="plain" onClick={() => command.dismiss()}>
            Dismiss
          </button>
        </p>
      )}
      <Problem text={command.problem} />
    </>
  );
}

interface FormProps {
  readonly onSubmit: (fields: FormData, form: HTMLFormElement) => void;
  readonly class?: string;
  readonly children: ComponentChildren;
}

export function Form({ onSubmit, class: className = 'stack', children }: FormProps): JSX.Element {
  return (
    <form
      class={className}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new FormData(event.currentTarget), event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

interface CommandButtonProps {
  readonly work: Work;
  /** Asked first, for an act that is dangerous or cannot be undone. */
  readonly confirm?: Confirmation;
  /** A command shared with other controls. The caller then shows its problem. */
  readonly command?: Command;
  readonly class?: string;
  readonly children: ComponentChildren;
}

/**
 * It is never disabled while it works, which would take the keyboard's focus from it. It ignores the second half of
 * a double click, since by then another button may be under the pointer.
 */
export function CommandButton(props: CommandButtonProps): JSX.Element {
  const own = useCommand();
  const { work, confirm, command = own, class: className, children } = props;
  // Captured at the click, so that the work done is the work that was confirmed.
  const [asked, setAsked] = useState<{ readonly confirm: Confirmation; readonly work: Work }>();
  function onClick({ detail }: MouseEvent): void {
    if (detail > 1 || command.isBusy) return;
    if (confirm) setAsked({ confirm, work });
    else command.run(work);
  }
  return (
    <>
      <button type="button" class={className} aria-busy={command.isBusy} onClick={onClick}>
        {children}
      </button>
      <CommandProblem command={own} />
      {asked && (
        <ConfirmDialog
          {...asked.confirm}
          onAnswer={(isYes) => {
            setAsked(undefined);
            if (isYes) command.run(asked.work);
          }}
        />
      )}
    </>
  );
}

export function LinkButton({ to, children }: { readonly to: string; readonly children: string }): JSX.Element {
  return (
    <a class="button" href={to}>
      {children}
    </a>
  );
}

/** Edits `text` in the address. */
export function Search({ label }: { readonly label: string }): JSX.Element {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={useLocation().query.text ?? ''}
      onInput={({ currentTarget }) => updateQuery({ text: currentTarget.value, after: undefined })}
    />
  );
}

type Option = readonly [value: string, label: string];

export const optionsOf = (options: readonly Option[]): JSX.Element[] =>
  options.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));

interface ChooserProps {
  /** The part of the address's query that it edits. */
  readonly name: string;
  readonly label: string;
  /** The first is the default. */
  readonly options: readonly Option[];
}

export function Chooser({ name, label, options }: ChooserProps): JSX.Element {
  const fallback = options[0]?.[0] ?? '';
  const chosen = useLocation().query[name] ?? fallback;
  const isListed = options.some(([value]) => value === chosen);
  return (
    <select
      aria-label={label}
      class={chosen === fallback ? undefined : 'chosen'}
      value={chosen}
      onChange={({ currentTarget }) => updateQuery({ [name]: currentTarget.value, after: undefined })}
    >
      {optionsOf(isListed ? options : [...options, [chosen, chosen]])}
    </select>
  );
}

/** Whether every word that was searched for is somewhere in the texts. */
export function matches(search: string | undefined, ...texts: readonly (string | null)[]): boolean {
  return searchFor(search ?? '')(texts.join(' '));
}
