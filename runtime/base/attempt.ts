import { MidgeError } from './errors.ts';

export type Attempt<T> = { value: T; problem?: never } | { value?: never; problem: string };

/** Gives the reason for a refusal as data, for code that shows it and carries on. */
export function attempt<T>(work: () => T): Attempt<T> {
  try {
    return { value: work() };
  } catch (error) {
    if (error instanceof MidgeError) return { problem: error.message };
    throw error;
  }
}
