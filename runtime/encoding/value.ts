/** What state and message content are made of: JSON values, plus bytes. */
export type Value = null | boolean | number | string | Uint8Array | readonly Value[] | ValueObject;
export type ValueObject = { readonly [key: string]: Value | undefined };

/** How many arrays and objects may sit inside one another. */
export const MAX_DEPTH = 64;

export function isObject(value: unknown): value is ValueObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);
}

/** Whether an integer, once it is a JavaScript number, would be written with other digits. */
export function isRounded(integer: bigint): boolean {
  const [mantissa = '', exponent = '0'] = String(Number(integer)).split('e+');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return whole + fraction.padEnd(Number(exponent), '0') !== String(integer);
}

export const roundingFault = (integer: bigint | string): string =>
  `the integer ${String(integer).slice(0, 40)} is past 2^53, and would be rounded. Send it as text, in quotes`;

/** cbor-x would write such a property as a value, which no reader takes. */
export function withoutUndefined<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as T;
}

/** Plain assignment of `__proto__` would change the prototype and lose the data. */
export function setProperty<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function formatPath(root: string, steps: readonly (string | number)[]): string {
  const format = (step: string | number): string =>
    typeof step === 'string' && /^[A-Za-z_$][\w$]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  const path = root + steps.map(format).join('');
  return path.length > 200 ? `${path.slice(0, 200).toWellFormed()}...` : path;
}
