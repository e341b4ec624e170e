import { type Signal, signal } from '@preact/signals';
import type { TargetedEvent } from 'preact';

/* What the user has typed or chosen. Each tab has its own, which outlasts a reload and is wiped at sign-out. */

const PREFIX = 'midge-console-';
/** A count in both storages. If they differ, there was a sign-out while this tab was closed. */
export const SIGN_OUTS = `${PREFIX}sign-outs`;

const all = new Map<string, { readonly state: Signal<unknown>; readonly blank: unknown }>();

/** The signal of that name, backed by `sessionStorage`. Its value must survive JSON. */
export function tabSignal<Value>(name: string, blank: Value): Signal<Value> {
  const known = all.get(name);
  if (known) return known.state as Signal<Value>;
  const key = PREFIX + name;
  const state = signal<Value>(JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? blank);
  state.subscribe((value) =>
    value === blank ? sessionStorage.removeItem(key) : sessionStorage.setItem(key, JSON.stringify(value)),
  );
  all.set(name, { state, blank });
  return state;
}

export function clearThisTab(): void {
  for (const { state, blank } of all.values()) state.value = blank;
  sessionStorage.clear();
  sessionStorage.setItem(SIGN_OUTS, localStorage.getItem(SIGN_OUTS) ?? '0');
}

export function clearEveryTab(): void {
  localStorage.setItem(SIGN_OUTS, String(Number(localStorage.getItem(SIGN_OUTS)) + 1));
  clearThisTab();
}

function followSignOuts(): void {
  if (Number(sessionStorage.getItem(SIGN_OUTS)) !== Number(localStorage.getItem(SIGN_OUTS))) clearThisTab();
}
followSignOuts();
addEventListener('storage', followSignOuts);
addEventListener('pageshow', followSignOuts);

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

interface Draft<Name extends string> {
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
