import { attempt } from '../../runtime/base/attempt.ts';
import type { Ui } from '../../runtime/features/ui/ui.ts';
import { spread, toWidth } from './cells.ts';
import { homePage } from './home.ts';
import {
  BODY_ROWS,
  COLUMNS,
  type Cursor,
  type Key,
  type Line,
  type Page,
  type Shell,
  type View,
  warning,
} from './page.ts';
import { Reader } from './reader.ts';

/** Twelve lines of exactly 32 cells, with nothing in them that a terminal would act on. */
export interface Frame {
  readonly lines: readonly Line[];
  readonly cursor: Cursor | undefined;
}

/** The handheld's pages, with no I/O: keys go in and frames come out. */
export class Handheld implements Shell {
  readonly #pages: Page[];

  constructor(readonly ui: Ui) {
    this.#pages = [homePage(this)];
  }

  readonly open = (page: Page): void => void this.#pages.push(page);

  readonly leave = (next?: Page): void => {
    if (this.#pages.length > 1) this.#pages.pop();
    if (next) this.open(next);
  };

  press(key: Key): void {
    const [page] = this.#current();
    const { problem } = attempt(() => (key.name === 'escape' ? this.leave() : page.press(key)));
    if (problem) this.open(new Reader(() => ({ title: 'Not done', lines: warning(problem) })));
  }

  frame(): Frame {
    const [, { title, corner = '', body, keys, cursor }] = this.#current();
    const lines: Line[] = [
      { text: spread(title, corner, COLUMNS), style: 'bar' },
      ...Array.from({ length: BODY_ROWS }, (_, row) => body[row] ?? { text: '' }),
      this.ui.device().trouble
        ? { text: '! Storage failed: not saved yet', style: 'bar' }
        : { text: keys, style: 'faint' },
    ];
    return {
      lines: lines.map(({ text, style }) => ({ text: toWidth(text, COLUMNS), style })),
      cursor: cursor && { ...cursor, row: cursor.row + 1 },
    };
  }

  /** Closes the pages whose subject has gone. The home page always stays. */
  #current(): [Page, View] {
    for (;;) {
      const page = this.#pages.at(-1) as Page;
      const view = page.draw();
      if (view) return [page, view];
      this.leave();
    }
  }
}
