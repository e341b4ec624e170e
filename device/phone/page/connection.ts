import { signal } from '@preact/signals';
import { proxy, type Remote, wrap } from 'comlink';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/base/errors.ts';
import type { Ui } from '../../../runtime/features/ui/ui.ts';
import type { Phone } from '../node/phone.ts';

/* The page's side of the Worker that runs the node. */

export type Condition = 'starting' | 'running' | 'displaced' | { readonly failure: string };

const worker = new Worker('worker.js', { type: 'module' });
export const phone = wrap<Phone>(worker);
export const ui = phone.ui as unknown as Remote<Ui>;

export const condition = signal<Condition>('starting');
/** Why the last thing that the user asked for was not done. */
export const complaint = signal<string | undefined>(undefined);
const revision = signal(0);

function fail(failure: string): void {
  worker.terminate();
  condition.value = { failure };
}

export async function startNode(): Promise<void> {
  worker.addEventListener('error', ({ message }) => fail(message ?? 'A part of the app could not be loaded.'));
  const onDisplaced = (): void => {
    condition.value = 'displaced';
  };
  try {
    await phone.start(
      proxy(() => void revision.value++),
      proxy(onDisplaced),
    );
    if (condition.value === 'starting') condition.value = 'running';
  } catch (error) {
    fail(messageOf(error));
  }
}

/** The node's latest answer to a question, which is asked again whenever anything there has changed. */
export function useAnswer<T>(ask: () => Promise<T>, inputs: readonly unknown[] = []): T | undefined {
  const [answer, setAnswer] = useState<T>();
  const { current: count } = useRef({ asked: 0, shown: 0 });
  useEffect(() => {
    const number = ++count.asked;
    // Answers can come out of order, so ignore one to a superseded question.
    const show = (latest: T): void => {
      count.shown = Math.max(count.shown, number);
      if (count.shown === number) setAnswer(latest);
    };
    // Show the error, or the page would stay blank or stale.
    ask().then(show, (error) => fail(messageOf(error)));
  }, [revision.value, ...inputs]);
  return answer;
}

/** Does something for the user, and shows why if it fails. */
export async function attempt(work: () => Promise<unknown>): Promise<void> {
  dropComplaint();
  await work().catch(complain);
}

export function complain(error: unknown): void {
  complaint.value = messageOf(error);
}

export function dropComplaint(): void {
  complaint.value = undefined;
}
