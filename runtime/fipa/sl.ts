import { atom, type Expression, isList, parseExpression, writeExpression } from './expression.ts';

/* FIPA SL (SC00008) as plain data. It runs in the gateway, and in any agent that imports it. */

/** `(set a 1)` is `['set', 'a', 1]`. */
export type Term = string | number | boolean | readonly Term[] | Frame | Word;
/** `(property :name unit)` is `{ $: 'property', name: 'unit' }`. */
export type Frame = { readonly $: string; readonly [slot: string]: Term | undefined };
/** A token that must stay bare: a variable such as `?x`, a time, or a whole number too long to keep exactly. */
export type Word = { readonly $word: string };

export const isFrame = (term: Term | undefined): term is Frame => typeof term === 'object' && '$' in term;

/** Reads SL. A message's content has a list around its expressions, so it comes back as an array. */
export const parseSl = (text: string): Term => termOf(parseExpression(text));
export const writeSl = (term: Term): string => writeExpression(expressionOf(term));

function termOf(expression: Expression): Term {
  if (typeof expression === 'string') return tokenOf(expression);
  if (!isList(expression)) return expression.text;
  const [head] = expression;
  const slots = new Map<string, Expression>();
  for (let index = 1; index + 1 < expression.length; index += 2) {
    const name = expression[index];
    if (typeof name === 'string' && /^:[a-z]/i.test(name)) slots.set(name.slice(1), expression[index + 1] as string);
  }
  if (typeof head !== 'string' || slots.size === 0 || slots.size * 2 + 1 !== expression.length)
    return expression.map(termOf);
  return { $: head, ...Object.fromEntries([...slots].map(([name, value]) => [name, termOf(value)])) };
}

function tokenOf(word: string): Term {
  if (word === 'true' || word === 'false') return word === 'true';
  if (!/^([?:]|[+-]?\.?\d)/.test(word)) return word;
  const number = Number(word);
  return (/^[+-]?\d+$/.test(word) ? Number.isSafeInteger(number) : Number.isFinite(number)) ? number : { $word: word };
}

function expressionOf(term: Term, position?: number): Expression {
  if (typeof term === 'string') {
    if (position === 0 && /^[=<>+*/%|;-]+$/.test(term)) return term;
    return term === 'true' || term === 'false' ? { text: term } : atom(term);
  }
  if (typeof term === 'boolean' || Number.isFinite(term)) return String(term);
  if (Array.isArray(term)) return term.map(expressionOf);
  if (term && isFrame(term)) {
    const { $, ...slots } = term;
    const pairs = Object.entries(slots).filter(([, value]) => value !== undefined);
    return [bare($), ...pairs.flatMap(([name, value]) => [bare(`:${name}`), expressionOf(value as Term)])];
  }
  return bare((term as Word | null)?.$word);
}

function bare(word: unknown): string {
  if (typeof word === 'string' && /^(?!"|#\d+")[^\0- ()]+$/.test(word)) return word;
  throw new TypeError(
    'an SL term is text, a number, a boolean, an array, { $, ...slots } or { $word }, named by words.',
  );
}
