import type { JSX } from 'preact';
import type { AnswerProps } from './answer.ts';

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
