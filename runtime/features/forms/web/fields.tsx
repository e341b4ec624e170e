import type { ComponentChildren, JSX } from 'preact';
import { useId, useState } from 'preact/hooks';
import { type FieldView, type Input, isBlank } from '../input.ts';
import { describeRange } from '../values.ts';
import { Options, TypedAnswer } from './answers.tsx';
import { useHeldWhilePressed } from './use-held.ts';

export interface FieldsProps {
  /** From `readForm`, or from a draft. Each `input` must show the latest `onEnter` at once. */
  readonly fields: readonly FieldView[];
  readonly onEnter: (field: string, input: Input) => void;
  /** Once the user has tried to send, every problem shows, missing answers included. */
  readonly showsAllProblems: boolean;
  /** What the page adds under a field, such as a button that fills it in. */
  readonly extra?: (view: FieldView) => ComponentChildren;
}

/** A form's questions, for any page that includes fields.css. */
export function Fields({ fields, ...shared }: FieldsProps): JSX.Element {
  return (
    <div class="fields">
      {fields.map((view) => (
        <Question key={view.name} view={view} {...shared} />
      ))}
    </div>
  );
}

/** Takes the user to the first answer that must be mended. Call it once `showsAllProblems` has been drawn. */
export function focusFirstProblem(form: ParentNode): void {
  const question = form.querySelector('.field.wrong');
  question?.querySelector<HTMLElement>('input, textarea')?.focus({ preventScroll: true });
  question?.scrollIntoView({ block: 'center' });
}

type QuestionProps = Omit<FieldsProps, 'fields'> & { readonly view: FieldView };

function Question({ view, onEnter, showsAllProblems, extra }: QuestionProps): JSX.Element {
  const { name, field, options, input, reading } = view;
  const id = useId();
  // Hide the problem while the user types: half of a position is not a mistake yet.
  const [hasFocus, setFocus] = useState(false);
  const isTyping = useHeldWhilePressed(hasFocus);
  const problem = showsAllProblems || !(isTyping || isBlank(input)) ? view.problem : undefined;
  const isEcho = options !== undefined || field.type === 'text' || reading === input;
  const hint = [field.hint, 'min' in field && 'max' in field && describeRange(field)].filter(Boolean).join(', ');
  const answer = { view, id, isWrong: problem !== undefined, onEnter: (given: Input) => onEnter(name, given) };
  return (
    <div class={problem ? 'field wrong' : 'field'}>
      <label id={`${id}-label`} for={id} class="field-label">
        {field.label}
        {field.type === 'number' && field.unit && ` (${field.unit})`}
      </label>
      {field.required && <span class="field-required">required</span>}
      {hint && <p class="field-hint">{hint}</p>}
      {options ? <Options {...answer} /> : <TypedAnswer {...answer} onTyping={setFocus} />}
      <p id={`${id}-note`} class="field-note" aria-live="polite">
        {problem ?? (reading && !isEcho ? `Read as ${reading}` : '')}
      </p>
      {extra?.(view)}
    </div>
  );
}
