import { refuse } from '../errors.ts';
import { plainly } from './keyboard.ts';

/** One mark before three digits: thousands in some countries, and a fraction in others. */
const TWO_WAYS = /^([1-9]\d{0,2})([.,])(\d{3})$/;
/** Groups of three, or of two and then three as in India, with the same mark throughout. */
const GROUPED = /^[1-9]\d{0,2}([.,' ])(?:(?:\d{3}\1)*|(?:\d{2}\1)*)\d{3}$/;

/** Reads `3.5`, `3,5`, `1 234,5` or `1,234.5`, with or without the field's unit after it. */
export function readNumber(typed: string, unit = ''): number {
  const [plain, suffix] = [plainly(typed), plainly(unit)];
  const text = suffix && plain.endsWith(suffix) ? plain.slice(0, -suffix.length).trim() : plain;
  const [, sign = '', digits = ''] = /^([+-]?) ?(.*)$/.exec(text) ?? [];
  const [, before, mark, after] = TWO_WAYS.exec(digits) ?? [];
  if (mark) {
    refuse(`Is "${mark}" for thousands or a fraction? Type ${sign}${before}${after} or ${sign}${digits}0.`);
  }
  const [whole, fraction] = splitAtDecimalMark(digits);
  if (!/\d/.test(digits) || !(/^\d*$/.test(whole) || GROUPED.test(whole))) refuse('Type a number, such as 12 or 3.5.');
  const value = Number(`${sign}0${whole.replace(/\D/g, '')}.${fraction}`);
  // Adding zero turns negative zero into zero.
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value + 0 : refuse('That number is too large.');
}

/** Text that `readNumber` reads back without asking. */
export function writeNumber(value: number): string {
  const text = decimal(value);
  return TWO_WAYS.test(text.replace('-', '')) ? `${text}0` : text;
}

/** Never with an exponent. */
export function decimal(value: number): string {
  return value.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 });
}

/** The last mark is the decimal one, unless it also comes earlier. Arabic has a mark for this alone. */
function splitAtDecimalMark(digits: string): [whole: string, fraction: string] {
  const [, whole = '', mark, fraction = ''] = /^(.*)([.,٫])(\d*)$/.exec(digits) ?? [];
  return mark && !whole.includes(mark) ? [whole, fraction] : [digits, ''];
}
