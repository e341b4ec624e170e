/** Made at first use, since that takes milliseconds and most commands sort nothing. */
let collator: Intl.Collator | undefined;

/** Orders names for people, so that `pi-2` comes before `pi-10`. */
export function compareNames(a: string, b: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(a, b);
}
