import { type Dialect, type Expression, isList, parseExpression, textOf, writeExpression } from './expression.ts';

/* Where KQML's syntax differs from FIPA's: it has fewer characters in a word, and Lisp's quotation marks. */

export const KQML: Dialect = { escapesAll: true, countsBytes: true };
/** As a label, this word means "no label". */
export const isNil = (value: Expression): boolean => typeof value === 'string' && value.toLowerCase() === 'nil';

const WORD = /^[\p{L}\p{N}<>=+*/&^~_@$%:.!?-]+$/u;
const isMark = (item: Expression | undefined): item is string => typeof item === 'string' && /^['`,]+$/.test(item);

export const parseKqml = (source: string): Expression => joinMarks(parseExpression(source, KQML));

/** A quotation such as `'(a b)` is one value. */
function joinMarks(expression: Expression): Expression {
  if (!isList(expression)) return expression;
  const items: Expression[] = [];
  for (const item of expression) {
    const joined = joinMarks(item);
    items.push(isList(item) && isMark(items.at(-1)) ? items.pop() + writeExpression(joined, KQML) : joined);
  }
  return items;
}

/** Whether every reader would find the same words and lists in it. */
function isPlain(expression: Expression, next?: Expression): boolean {
  if (isList(expression)) return expression.every((item, index) => isPlain(item, expression[index + 1]));
  if (typeof expression !== 'string') return true;
  const word = expression.replace(/^['`]+/, '');
  return word ? WORD.test(word) : isList(next);
}

/** A list goes with no quotes around it, if it would come back the same. */
export function listOrString(text: string): Expression {
  try {
    // Read as it will be, inside the message's own brackets.
    const outer = /^['`]?\(/.test(text) ? parseExpression(`(${text})`, KQML) : '';
    const values = isPlain(outer) ? joinMarks(outer) : '';
    return isList(values) && values.length === 1 && textOf(values[0] as Expression, KQML) === text ? text : { text };
  } catch {
    return { text };
  }
}

export const wordOrString = (text: string): Expression =>
  WORD.test(text) && !text.startsWith(':') && !isNil(text) ? text : { text };

/** A reply must repeat its question's label as it was written, and that may be any expression. */
export const labelOf = (text: string): Expression => (WORD.test(text) ? wordOrString(text) : listOrString(text));
