import type { TargetedEvent } from 'preact';
import { tabSignal } from './tab-storage.ts';

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

export interface Draft<Name extends string> {
  readonly values: Readonly<Record<Name, string>>;
  /** The properties that tie an input, a select or a textarea to one of the values. */
  field(name: Name): { name: Name; value: string; onInput(event: TargetedEvent<Control>): void };
  /** Empties the draft, unless more has been typed since `values` were read. */
  clear(): void;
}

/** The text of a form's fields, kept across navigation and reload until it is cleared or the user signs out. */
export function useDraft<Name extends string>(id: string, blank: Readonly<Record<Name, string>>): Draft<Name> {
  const typed = tabSignal<Partial<Record<Name, string>> | null>(`draft/${id}`, null);
  const read = typed.value;
  const values = { ...blank, ...read };
  return {
    values,
    field: (name) => ({
      name,
      value: values[name],
      onInput({ currentTarget }) {
        typed.value = { ...values, ...typed.value, [name]: currentTarget.value };
      },
    }),
    clear() {
      if (typed.value === read) typed.value = null;
    },
  };
}
