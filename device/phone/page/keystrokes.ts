import type { Input } from '../../../runtime/features/forms/input.ts';
import { ui } from './connection.ts';

/* A reload ends the Worker, with whatever it has not committed. So the tab holds each input until it is on disk. */

const KEY = 'midge-unsaved';

type Unsaved = Record<string, readonly [draft: number, field: string, input: Input]>;

const unsaved = (): Unsaved => JSON.parse(sessionStorage.getItem(KEY) ?? '{}');

export async function saveInput(draft: number, field: string, input: Input): Promise<void> {
  const place = `${draft} ${field}`;
  // Tell the node first, so that it has the input even if the tab's storage is full.
  const saving = ui.enter(draft, field, input).then(() => ui.saved());
  try {
    sessionStorage.setItem(KEY, JSON.stringify({ ...unsaved(), [place]: [draft, field, input] }));
  } finally {
    await saving.finally(() => {
      const { [place]: latest, ...others } = unsaved();
      if (String(latest?.[2]) === String(input)) sessionStorage.setItem(KEY, JSON.stringify(others));
    });
  }
}

/** Gives the node what the last load of this page did not get saved. Inputs for a deleted draft are dropped. */
export async function recoverInputs(): Promise<void> {
  await Promise.allSettled(Object.values(unsaved()).map((entry) => saveInput(...entry)));
}
