import type { JSX } from 'preact';
import type { Field } from '../../../sdk/forms.ts';
import { DEFAULT_TEXT_LENGTH } from '../values.ts';
import type { AnswerProps } from './answer.ts';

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
