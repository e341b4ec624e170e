/** A reading with all of its digits, but without the noise of binary fractions: 0.1 + 0.2 is 0.3. */
export const formatNumber = (value: number): string =>
  String(Number.isInteger(value) ? value : Number(value.toPrecision(12)));
