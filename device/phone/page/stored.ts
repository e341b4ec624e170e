import { type Signal, signal } from '@preact/signals';

export interface StoredText {
  readonly value: string | undefined;
  /** Throws, and changes nothing, if there is no room. */
  set(text: string | undefined): void;
}

/** Text that outlasts a reload, for what the node cannot keep: it is written at once, and is there before joining. */
export function storedText(key: string): StoredText {
  const current: Signal<string | undefined> = signal(localStorage.getItem(key) ?? undefined);
  return {
    get value() {
      return current.value;
    },
    set(text) {
      if (text === undefined) localStorage.removeItem(key);
      else localStorage.setItem(key, text);
      current.value = text;
    },
  };
}
