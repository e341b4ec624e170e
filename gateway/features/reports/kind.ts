/** A kind as it was typed, in the form that a report takes: `Corte de vía` is `corte-de-vía`. */
export function kindFrom(typed: string): string {
  const words = typed
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*/gu);
  // With no word in it, the gateway says what it expects.
  return words?.join('-') ?? typed;
}
