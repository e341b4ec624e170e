/** How long one call waits for news. */
export const FOLLOW_WAIT = 60_000;

/**
 * Asks for a list, and with `follow` for ever after for what has changed.
 * @param ask gets and prints what is past `after`, and gives the numbers of those changes
 * @returns whether there was anything
 */
export async function followChanges(
  { follow }: { readonly follow?: true },
  ask: (query: { readonly after: number; readonly wait?: number }) => Promise<readonly number[]>,
): Promise<boolean> {
  let after = 0;
  do {
    const numbers = await ask({ after, wait: follow && FOLLOW_WAIT });
    after = numbers.reduce((latest, number) => Math.max(latest, number), after);
  } while (follow);
  return after > 0;
}
