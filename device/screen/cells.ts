import stringWidth from 'string-width';

/* Measures text in terminal cells: a character may take two, and its accents none. */

const segmenter = new Intl.Segmenter();
/** Controls, and the marks that change the direction of the rest of a line. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}]/gu;
/** No script stacks more marks than this on a letter, and a taller pile is drawn over other lines. */
const PILE = /(\p{M}{6})\p{M}+/gu;
const LONE_MARK = /^\p{M}/u;

export const widthOf: (text: string) => number = stringWidth;

/** Splits text into grapheme clusters. */
export const charactersOf = (text: string): string[] => Array.from(segmenter.segment(text), ({ segment }) => segment);

/** One line, with nothing in it that a terminal would act on. */
export function tame(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\t\n\r\u2028\u2029]/g, ' ')
    .replace(UNSAFE, (character) => (/\p{Cc}/u.test(character) ? '\ufffd' : ''))
    .replace(PILE, '$1')
    .replace(LONE_MARK, '\u25cc$&');
}

/** Exactly `width` cells: padded, or cut short with an ellipsis. */
export function toWidth(text: string, width: number): string {
  const line = tame(text);
  const shown = widthOf(line) <= width ? line : `${breakAt(line, width - 1)[0]?.trimEnd()}…`;
  return shown + ' '.repeat(Math.max(0, width - widthOf(shown)));
}

/** `left` and `right` at the two ends of a line. If they do not fit, `left` is cut short. */
export function spread(left: string, right: string, width: number): string {
  return right ? `${toWidth(left, width - widthOf(right) - 1)} ${right}` : toWidth(left, width);
}

export function wrap(text: string, width: number): string[] {
  return text.split(/\r?\n/).flatMap((paragraph) => flow(tame(paragraph), width).map((line) => line.trimEnd()));
}

/** Breaks between words where it can. No character is lost, so spaces may hang past the end of a line. */
export function flow(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/(?<= )(?! )/)) {
    const joined = (lines.at(-1) ?? '') + word;
    if (lines.length > 0 && widthOf(joined.trimEnd()) <= width) lines[lines.length - 1] = joined;
    else lines.push(...breakAt(word, width));
  }
  return lines;
}

/** Fills each line, whatever the words. There is always at least one. */
function breakAt(text: string, width: number): string[] {
  const lines = [''];
  let used = 0;
  for (const character of charactersOf(text)) {
    const size = widthOf(character);
    if (used + size > width && character !== ' ') {
      lines.push('');
      used = 0;
    }
    lines[lines.length - 1] += character;
    used += size;
  }
  return lines;
}
