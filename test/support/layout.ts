/** The ordinary words that are on two lines, and whatever makes the page scroll sideways. */
export function findFlaws() {
  const flaws = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    if (texts.currentNode.parentElement.closest('.unseen')) continue;
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/(?<![\p{L}\d])[\p{L}\d]{2,14}(?![\p{L}\d])/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      const lines = new Set([...range.getClientRects()].filter(({ width }) => width > 0).map(({ top }) => top));
      if (lines.size > 1) flaws.push(word);
    }
  }
  for (const part of document.querySelectorAll('html, main, nav'))
    if (part.scrollWidth > part.clientWidth) flaws.push(`${part.tagName} is too wide`);
  return flaws;
}
