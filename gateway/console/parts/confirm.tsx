import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export interface Confirmation {
  /** Names the act and what it is done to: "Discard this report?" */
  readonly question: string;
  /** What follows from a yes. */
  readonly consequence: ComponentChildren;
  /** The label of the button that says yes. */
  readonly action: string;
}

/** Enter, Escape and the second half of a double click cannot say yes. */
export function ConfirmDialog({
  question,
  consequence,
  action,
  onAnswer,
}: Confirmation & { readonly onAnswer: (isYes: boolean) => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const answerWith = (value: string) => (click: MouseEvent) => click.detail > 1 || dialog.current?.close(value);
  return (
    <dialog
      ref={dialog}
      aria-label={question}
      onClose={({ currentTarget }) => onAnswer(currentTarget.returnValue === 'yes')}
    >
      <div class="stack">
        <h2>{question}</h2>
        <p>{consequence}</p>
        <div class="row">
          <button type="button" onClick={answerWith('no')}>
            Go back
          </button>
          <button type="button" class="danger" onClick={answerWith('yes')}>
            {action}
          </button>
        </div>
      </div>
    </dialog>
  );
}
