/** So that `rio` finds `Río`. */
export const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase();

/** The words of a search, folded. */
export const wordsOf = (search: string): string[] => fold(search).match(/\S+/g) ?? [];

/**
 * Makes a test of whether a folded text has a word. Part of a longer word will do, but not part of a longer number or
 * numbered name: `n-1` is in neither `n-10` nor `station-1`. `@pi` is that node, and not `@pi-2` or `@pilot`.
 */
export function testFor(word: string): (folded: string) => boolean {
  const isNode = /^@[\w-]+$/.test(word);
  if (!isNode && !/\d/.test(word)) return (text) => text.includes(word);
  const before = /^\d/.test(word) ? '(?<!\\d)' : /^[a-z]/.test(word) ? '(?<![a-z\\d])' : '';
  const after = isNode ? '(?![\\w-])' : /\d$/.test(word) ? '(?!\\d)' : '';
  const pattern = new RegExp(before + word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') + after);
  return (text) => text.includes(word) && pattern.test(text);
}

/** Makes a test of whether a text has every word of a search, whatever their case and accents. */
export function searchFor(search: string): (text: string) => boolean {
  const tests = wordsOf(search).map(testFor);
  return (text) => {
    const folded = fold(text);
    return tests.every((has) => has(folded));
  };
}
