import { type ParseErrorCode, printParseErrorCode, visit } from 'jsonc-parser';
import { MidgeError, quote } from '../base/errors.ts';
import { isRounded, MAX_DEPTH, roundingFault } from './value.ts';

/** The parser recurses. Anything this deep is refused later anyway, by its path. */
const DEEPEST = 2 * MAX_DEPTH;
/** Enough for `undefined`. A longer word may be a secret without its quotes. */
const LONGEST_SHOWN = 9;
/** Integers that are long enough to be rounded, but not so long that they are refused as infinite. */
const INTEGER = /^(-?\d{16,309})(\.0+)?$/;
const NO_EXTRAS = 'JSON allows no comments, single quotes or trailing commas';

const SYNTAX_FAULTS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol: 'JSON has only numbers, true, false, null, and text in straight double quotes',
  InvalidCommentToken: NO_EXTRAS,
  PropertyNameExpected: `expected a key. ${NO_EXTRAS}`,
  ValueExpected: `expected a value. ${NO_EXTRAS}`,
  ColonExpected: 'expected a colon',
  CommaExpected: 'expected a comma',
  CloseBraceExpected: 'expected a }',
  CloseBracketExpected: 'expected a ]',
  EndOfFileExpected: 'expected nothing more',
  UnexpectedEndOfString: 'the text has no closing quote on its line',
  InvalidCharacter: 'a tab or other control character in text must be escaped',
  InvalidEscapeCharacter: 'a backslash in text must be doubled',
};

/**
 * Throws at the first syntax error, repeated key or integer that is too long. `JSON.parse` does not always say where
 * an error is, lets the last key win, and rounds.
 */
export function checkJsonText(text: string): void {
  const open: Set<string>[] = [];
  const refuse = (problem: string, offset: number): never => {
    throw new MidgeError('bad-input', `invalid JSON at ${placeOf(offset, text)}: ${problem}.`);
  };
  const begin = (offset: number): void => {
    if (open.push(new Set()) > DEEPEST) refuse(`it is nested more than ${MAX_DEPTH} deep`, offset);
  };
  const end = (): void => void open.pop();
  const onObjectProperty = (key: string, offset: number): void => {
    const keys = open.at(-1) as Set<string>;
    if (keys.has(key)) refuse(`the key ${quote(key)} is given twice. Keep one`, offset);
    keys.add(key);
  };
  const onLiteralValue = (value: unknown, offset: number, length: number): void => {
    const digits = typeof value === 'number' ? INTEGER.exec(text.slice(offset, offset + length))?.[1] : undefined;
    if (digits && isRounded(BigInt(digits))) refuse(roundingFault(digits), offset);
  };
  const onError = (code: ParseErrorCode, offset: number, length: number): void => {
    if (length === 0) refuse('it ends too soon', offset);
    const rule = SYNTAX_FAULTS[printParseErrorCode(code)] ?? 'it is malformed';
    const found = length > LONGEST_SHOWN ? `${text.slice(offset, offset + 4)}...` : text.slice(offset, offset + length);
    refuse(`found ${quote(found)}, but ${rule}`, offset);
  };
  const visitor = { onObjectBegin: begin, onArrayBegin: begin, onObjectEnd: end, onArrayEnd: end };
  visit(text, { ...visitor, onObjectProperty, onLiteralValue, onError }, { disallowComments: true });
}

/** Far faster than the full check. No key was repeated if as many were parsed as there are `":` in the text. */
export function mayRepeatKeys(text: string, parsed: unknown): boolean {
  let keys = 0;
  const containers = [parsed];
  for (const container of containers) {
    const items = Object.values(container instanceof Object ? container : {});
    if (!Array.isArray(container)) keys += items.length;
    for (const item of items) if (item instanceof Object) containers.push(item);
  }
  return keys !== (text.match(/"\s*:/g)?.length ?? 0);
}

export const mayRound = (text: string): boolean => /(?<![\d."])\d{16}/.test(text);

function placeOf(offset: number, text: string): string {
  const lines = text.slice(0, offset).split('\n');
  const column = `column ${(lines.at(-1) as string).length + 1}`;
  return text.includes('\n') ? `line ${lines.length}, ${column}` : column;
}
