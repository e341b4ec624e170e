import { type Signal, signal } from '@preact/signals';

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
