const DIGIT = /\p{Nd}/u;
const HAN_DIGITS = '〇一二三四五六七八九';
const FULL_WIDTH_OFFSET = 0xfee0;

/** What other keyboards, and phones that tidy punctuation, give in place of ASCII. */
const LOOKALIKES: readonly (readonly [RegExp, string])[] = [
  [/\p{Cf}/gu, ''],
  [/[\u2010-\u2015\u2212]/g, '-'],
  [/[،、]/g, ','],
  [/؛/g, ';'],
  [/。/g, '.'],
  [/[’‘′´`٬]/g, "'"],
  [/[”“″]|''/g, '"'],
  [/[º˚]/g, '°'],
  [/\s+/g, ' '],
];

/** Typed text in lower case, with ASCII for the digits of any script and for their punctuation. */
export function plainly(typed: string): string {
  const text = typed
    .replace(/[\uff01-\uff5e]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - FULL_WIDTH_OFFSET))
    .replace(/\p{Nd}/gu, digitValue)
    .replace(new RegExp(`[${HAN_DIGITS}]`, 'g'), (digit) => String(HAN_DIGITS.indexOf(digit)));
  return LOOKALIKES.reduce((result, [pattern, plain]) => result.replace(pattern, plain), text)
    .trim()
    .toLowerCase();
}

/** Unicode keeps each script's digits in a run from zero to nine, and some runs follow one another. */
function digitValue(digit: string): string {
  const code = digit.codePointAt(0) as number;
  let first = code;
  while (DIGIT.test(String.fromCodePoint(first - 1))) first--;
  return String((code - first) % 10);
}
