import type { JSX } from 'preact';
import type { Field } from '../../../sdk/forms.ts';
import type { FieldView, Input } from '../input.ts';
import { DEFAULT_TEXT_LENGTH } from '../values.ts';

/** What the control of one question is given. Its label is `${id}-label`, and the line under it `${id}-note`. */
interface AnswerProps {
  readonly view: FieldView;
  readonly id: string;
  readonly isWrong: boolean;
  readonly onEnter: (input: Input) => void;
}

/** Two of these fit side by side on a phone. */
const SHORT_LABEL = 16;

/** One or many choices, as large targets. Picking the only choice of an optional field again clears it. */
export function Options({ view: { field, options = [], input }, id, onEnter }: AnswerProps): JSX.Element {
  const picked = [input].flat();
  const isMany = field.type === 'choices';
  const pick = (value: string): void => {
    const wasPicked = picked.includes(value);
    if (isMany) onEnter(wasPicked ? picked.filter((other) => other !== value) : [...picked, value]);
    else onEnter(wasPicked && !field.required ? '' : value);
  };
  return (
    <fieldset class="field-options" aria-labelledby={`${id}-label`} aria-describedby={`${id}-note`}>
      {options.map(({ value, label }) => (
        <label key={value} class={label.length > SHORT_LABEL ? 'field-option long' : 'field-option'}>
          <input
            type={isMany ? 'checkbox' : 'radio'}
            name={id}
            checked={picked.includes(value)}
            onClick={() => pick(value)}
          />
          <bdi>{label}</bdi>
        </label>
      ))}
    </fieldset>
  );
}

const EXAMPLES: Partial<Record<Field['type'], string>> = {
  location: 'Such as 38.72 -9.14',
  datetime: 'Such as 14:30, or 20 min ago',
};

type Props = AnswerProps & { readonly onTyping: (isTyping: boolean) => void };

/** Always plain text: a browser's own number field drops `3,5` without a word. */
export function TypedAnswer({ view: { field, input }, id, isWrong, onEnter, onTyping }: Props): JSX.Element {
  const shared = {
    id,
    value: input as string,
    dir: 'auto',
    placeholder: EXAMPLES[field.type],
    'aria-invalid': isWrong,
    'aria-required': field.required,
    'aria-describedby': `${id}-note`,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onEnter(currentTarget.value),
    onFocus: () => onTyping(true),
    onBlur: () => onTyping(false),
  } as const;
  const isText = field.type === 'text';
  if (isText && (field.max ?? 0) > DEFAULT_TEXT_LENGTH) return <textarea {...shared} rows={4} />;
  return <input {...shared} type="text" inputMode={keypadFor(field)} autocomplete="off" spellcheck={isText} />;
}

/** An iPhone's number pads have no minus sign. */
function keypadFor(field: Field): 'numeric' | 'decimal' | 'text' {
  if (field.type !== 'number' || (field.min ?? -1) < 0) return 'text';
  return field.whole ? 'numeric' : 'decimal';
}
