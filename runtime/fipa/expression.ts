/*
 * The bracketed syntax that FIPA's string form, SL and KQML share. Agents take this file in through the SDK, so it
 * imports nothing, and its errors are plain `SyntaxError`s.
 */

/** A bare word, a string that was quoted, or a list. */
export type Expression = string | { readonly text: string } | readonly Expression[];

export interface Dialect {
  /** KQML's backslash escapes any character. FIPA's escapes only a quote. */
  readonly escapesAll?: boolean;
  /** In `#N"`, the standards count bytes of UTF-8, and JADE counts UTF-16 code units. */
  readonly countsBytes?: boolean;
}

const MAX_NESTING = 64;

export const isList = (expression: Expression | undefined): expression is readonly Expression[] =>
  Array.isArray(expression);

/** Reads text that holds exactly one expression. */
export function parseExpression(source: string, { escapesAll, countsBytes }: Dialect = {}): Expression {
  const token = /[\0- ]*(?:([()"])|#(\d+)"|([^\0- ()]+)|$)/y;
  const open: Expression[][] = [];
  let list: Expression[] = [];
  for (;;) {
    const [, mark, count, word] = token.exec(source) as RegExpExecArray;
    const start = token.lastIndex;
    if (word) list.push(word);
    else if (mark === '(') {
      if (open.push(list) > MAX_NESTING) throw new SyntaxError(`it is nested more than ${MAX_NESTING} deep.`);
      list = [];
    } else if (mark === ')') {
      const outer = open.pop();
      if (!outer) throw new SyntaxError(`the ")" at character ${start} closes nothing.`);
      outer.push(list);
      list = outer;
    } else if (mark) {
      const end = closingQuote(source, start, escapesAll);
      list.push({ text: source.slice(start, end).replace(escapesAll ? /\\(.)/gs : /\\(")/g, '$1') });
      token.lastIndex = end + 1;
    } else if (count) {
      const end = countsBytes ? afterBytes(source, start, Number(count)) : start + Number(count);
      const text = source.slice(start, end);
      if (end > source.length || /[\ud800-\udbff]/.test(text.slice(-1)))
        throw new SyntaxError(`the string at character ${start} does not fit its count.`);
      list.push({ text });
      token.lastIndex = end;
    } else if (open.length > 0) throw new SyntaxError('a ")" is missing at its end.');
    else if (list.length === 1) return list[0] as Expression;
    else throw new SyntaxError(`expected one expression, but found ${list.length}.`);
  }
}

function closingQuote(source: string, start: number, escapesAll: boolean | undefined): number {
  for (let end = source.indexOf('"', start); end >= 0; end = source.indexOf('"', end + 1)) {
    let slashes = 0;
    while (source[end - slashes - 1] === '\\') slashes++;
    if ((escapesAll ? slashes % 2 : slashes) === 0) return end;
  }
  throw new SyntaxError(`the string at character ${start} has no closing quote.`);
}

function afterBytes(source: string, start: number, bytes: number): number {
  let end = start;
  for (let left = bytes; left > 0 && end <= source.length; end++) {
    const unit = source.charCodeAt(end);
    left -= unit < 0x80 ? 1 : unit < 0x800 || (unit >= 0xd800 && unit < 0xe000) ? 2 : 3;
  }
  return end;
}

export function writeExpression(expression: Expression, dialect: Dialect = {}): string {
  if (typeof expression === 'string') return expression;
  if (isList(expression)) return `(${expression.map((item) => writeExpression(item, dialect)).join(' ')})`;
  const { text } = expression;
  if (dialect.escapesAll) return `"${text.replace(/["\\]/g, '\\$&')}"`;
  // A last backslash would escape the closing quote.
  return text.endsWith('\\') ? `#${text.length}"${text}` : `"${text.replaceAll('"', '\\"')}"`;
}

/** Bare only if every reader takes it for a word. JADE takes none that starts with a digit or is not ASCII. */
export const atom = (text: string): Expression => (/^[A-Za-z][!#-'*-[\]-~]*$/.test(text) ? text : { text });

/** The text of a word or a string, or a list written out. */
export function textOf(expression: Expression, dialect?: Dialect): string {
  return typeof expression === 'string' || isList(expression) ? writeExpression(expression, dialect) : expression.text;
}
