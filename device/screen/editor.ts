import { charactersOf, flow, tame, widthOf } from './cells.ts';
import { COLUMNS, type Cursor, type Key, type Line, windowStart } from './page.ts';

const PROMPT = '> ';
/** The last cell is for the caret. */
const WIDTH = COLUMNS - PROMPT.length - 1;

/** A caret in text that is kept elsewhere. It moves by whole characters, so it never parts a letter from its accent. */
export class Editor {
  /** Counted from the end, where it starts. */
  #charactersAfter = 0;

  /** @returns the text after the key */
  press(text: string, key: Key): string {
    const [before, after] = this.#split(text);
    if (key.name === 'clear') return '';
    if (key.name === 'text') before.push(key.text);
    else if (key.name === 'backspace') before.pop();
    else if (key.name === 'delete') after.shift();
    else if (key.name === 'left') after.unshift(...before.splice(-1));
    else if (key.name === 'right') before.push(...after.splice(0, 1));
    else if (key.name === 'home') after.unshift(...before.splice(0));
    else if (key.name === 'end') before.push(...after.splice(0));
    this.#charactersAfter = after.length;
    return [...before, ...after].join('');
  }

  /** The lines around the caret, `rows` at most. */
  draw(text: string, rows: number): { lines: Line[]; cursor: Cursor } {
    const all = flow(tame(text), WIDTH);
    let row = 0;
    let offset = tame(this.#split(text)[0].join('')).length;
    for (const line of all.slice(0, -1)) {
      if (offset < line.length) break;
      offset -= line.length;
      row++;
    }
    const column = Math.min(WIDTH, widthOf(all[row]?.slice(0, offset) ?? ''));
    const start = windowStart(row, all.length, rows);
    const lines = all.map((line, index) => ({ text: (index === 0 ? PROMPT : '  ') + line.trimEnd() }));
    return { lines: lines.slice(start, start + rows), cursor: { row: row - start, column: PROMPT.length + column } };
  }

  #split(text: string): [before: string[], after: string[]] {
    const characters = charactersOf(text);
    const caret = Math.max(0, characters.length - this.#charactersAfter);
    return [characters.slice(0, caret), characters.slice(caret)];
  }
}
