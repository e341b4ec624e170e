import { spread } from './cells.ts';
import { BODY_ROWS, COLUMNS, type Key, type Line, moved, type Page, scrollMarks, type View } from './page.ts';

export interface ReaderContent {
  readonly title: string;
  readonly lines: readonly Line[];
  /** What Enter does. */
  readonly action?: { readonly label: string; run(): void };
}

/** Text of any length, scrolled by the arrows. */
export class Reader implements Page {
  #top = 0;

  constructor(private readonly content: () => ReaderContent | undefined) {}

  draw(): View | undefined {
    const content = this.content();
    if (!content) return undefined;
    const { title, lines, action } = content;
    const top = Math.min(this.#top, Math.max(0, lines.length - BODY_ROWS));
    const keys = spread(
      `${action ? `Enter ${action.label}  ` : ''}Esc back`,
      scrollMarks(top, BODY_ROWS, lines.length),
      COLUMNS,
    );
    return { title, body: lines.slice(top, top + BODY_ROWS), keys };
  }

  press(key: Key): void {
    const { lines = [], action } = this.content() ?? {};
    if (key.name === 'enter') action?.run();
    else this.#top = moved(this.#top, lines.length - BODY_ROWS, key);
  }
}
