import { quote, refuse } from '../base/errors.ts';
import { type Expression, isList } from './expression.ts';
import { onceEach } from './flat.ts';

export interface Frame {
  readonly head: string;
  /** Names are without their colon. */
  readonly slots: readonly (readonly [name: string, value: Expression])[];
}

/** Runs a parser that the SDK shares, and turns its SyntaxError into a MidgeError. */
export function parsing<T>(what: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (error instanceof SyntaxError) refuse(`this is not ${what}: ${error.message}`);
    throw error;
  }
}

/** Reads `(head :name value ...)`. */
export function frameOf(expression: Expression): Frame {
  const [head, ...rest] = isList(expression) ? expression : [];
  if (typeof head !== 'string') refuse('expected a list that starts with a word, such as (inform :sender ...).');
  const slots: [string, Expression][] = [];
  const checkIsNew = onceEach();
  for (let index = 0; index < rest.length; index += 2) {
    const [name, value] = [rest[index], rest[index + 1]];
    if (typeof name !== 'string' || !name.startsWith(':'))
      refuse(`expected a name such as :content in ${quote(head)}, but got ${quote(name)}.`);
    if (value === undefined) refuse(`${quote(name)} has no value.`);
    checkIsNew(/^:x-/i.test(name) ? `:X-${name.slice(3)}` : name.toLowerCase());
    slots.push([name.slice(1), value]);
  }
  return { head, slots };
}
