import { quote, refuse } from '../../base/errors.ts';
import { plainly } from './keyboard.ts';

/** One mark before three digits: thousands in some countries, and a fraction in others. */
const TWO_WAYS = /^([1-9]\d{0,2})([.,])(\d{3})$/;
/** Groups of three, or of two and then three as in India, with the same mark throughout. */
const GROUPED = /^[1-9]\d{0,2}([.,' ])(?:(?:\d{3}\1)*|(?:\d{2}\1)*)\d{3}$/;
/** Metric units of one quantity, each with its power of ten. */
const METRIC_UNITS: readonly ReadonlyMap<string, number>[] = [
  { mm: -3, cm: -2, m: 0, km: 3 },
  { g: 0, kg: 3, t: 6 },
  { ml: -3, l: 0 },
].map((powers) => new Map(Object.entries(powers)));

/**
 * Reads `3.5`, `3,5`, `1 234,5` or `1,234.5`, with or without the field's unit after it.
 * @param isWhole the field takes no fraction, so `12,000` has one meaning
 */
export function readNumber(typed: string, unit = '', isWhole = false): number {
  const [plain, suffix] = [plainly(typed), plainly(unit)];
  const beforeUnit = plain.endsWith(suffix) ? plain.slice(0, plain.length - suffix.length).trim() : '';
  if (/\d[.,]?$/.test(beforeUnit)) return readAmount(beforeUnit, isWhole);
  const [, amount, word] = /^(.*\d) ?([\p{L}°%]\D*)$/u.exec(plain) ?? [];
  if (!amount || !word) return readAmount(plain, isWhole);
  if (!unit) refuse(`Type a number in digits alone: ${quote(word)} is not read.`);
  if (symbolOf(word) === suffix) return readAmount(amount, isWhole);
  const converted = convert(readAmount(amount, false), symbolOf(word), suffix);
  const advice = converted === undefined ? `Type a number of ${unit}.` : `Type ${writeNumber(converted)}.`;
  return refuse(`This is asked in ${unit}, not ${quote(word)}. ${advice}`);
}

/** `kilometres` is `km`. Any other word stays as it is. */
function symbolOf(word: string): string {
  const [, prefix = '', unit] = /^(milli|centi|kilo)?(met(?:re|er)|lit(?:re|er)|gram|tonne)s?$/.exec(word) ?? [];
  return unit ? prefix.charAt(0) + unit.charAt(0) : word;
}

function convert(amount: number, from: string, to: string): number | undefined {
  const powers = METRIC_UNITS.find((units) => units.has(from) && units.has(to));
  // Moving the point is exact, where a product such as 57 * 0.01 is not.
  return powers && Number(`${decimal(amount)}e${Number(powers.get(from)) - Number(powers.get(to))}`);
}

function readAmount(text: string, isWhole: boolean): number {
  const [, sign = '', digits = ''] = /^([+-]?) ?(.*)$/.exec(text) ?? [];
  const [, before, mark, after] = TWO_WAYS.exec(digits) ?? [];
  if (mark && !isWhole) {
    const asFraction = writeNumber(Number(`${sign}${before}.${after}`)).replace('.', mark);
    refuse(`Is "${mark}" for thousands or a fraction? Type ${sign}${before}${after} or ${asFraction}.`);
  }
  const [whole, fraction] = mark ? [digits, ''] : splitAtDecimalMark(digits);
  if (!/\d/.test(digits) || !(/^\d*$/.test(whole) || GROUPED.test(whole))) refuse('Type a number, such as 12 or 3.5.');
  // `12,00` is more likely a slip for `12,000` than a way to write 12.
  if (isWhole && /^00+$/.test(fraction)) refuse('Is that in thousands? Type the whole number in digits alone.');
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
