import { plainly } from '../../runtime/features/forms/keyboard.ts';
import { spread } from './cells.ts';
import {
  BODY_ROWS,
  COLUMNS,
  type Key,
  type Line,
  moved,
  type Page,
  paragraph,
  scrollMarks,
  type View,
  windowStart,
} from './page.ts';

export interface Item {
  /** Keeps the selection on an item while others come and go. The default is its label. */
  readonly id?: string | number;
  readonly label: string;
  /** At the right of the line. */
  readonly note?: string;
  choose(): void;
}

export interface MenuContent extends Pick<View, 'title' | 'corner'> {
  /** Above the items. */
  readonly heading?: readonly Line[];
  readonly items: readonly Item[];
  /** What to say if there are no items. */
  readonly empty?: string;
  readonly keys?: string;
}

const LEAST_ROWS = 4;

const idOf = ({ id, label }: Item): string | number => id ?? label;

/** A list to choose from, by the arrows and Enter, or by an item's number. */
export class Menu implements Page {
  constructor(
    private readonly content: () => MenuContent | undefined,
    private selectedId?: string | number,
  ) {}

  get selected(): Item | undefined {
    const items = this.content()?.items ?? [];
    return items[this.#indexIn(items)];
  }

  draw(): View | undefined {
    const content = this.content();
    if (!content) return undefined;
    const { title, corner, items, empty, keys = 'Enter open  Esc back' } = content;
    if (items.length === 0) return { title, corner, body: paragraph(empty), keys: 'Esc back' };

    const heading = content.heading?.slice(0, BODY_ROWS - Math.min(items.length, LEAST_ROWS)) ?? [];
    const rows = BODY_ROWS - heading.length;
    const selected = this.#indexIn(items);
    this.selectedId = idOf(items[selected] as Item);
    const start = windowStart(selected, items.length, rows);
    const lines = items.slice(start, start + rows).map(({ label, note = '' }, row): Line => {
      const index = start + row;
      const text = spread(`${index < 9 ? index + 1 : ' '} ${label}`, note, COLUMNS);
      return { text, style: index === selected ? 'selected' : undefined };
    });
    const more = scrollMarks(start, rows, items.length);
    return { title, corner, body: [...heading, ...lines], keys: spread(keys, more, COLUMNS) };
  }

  press(key: Key): void {
    const items = this.content()?.items ?? [];
    const index =
      key.name === 'text' ? Number(plainly(key.text)) - 1 : moved(this.#indexIn(items), items.length - 1, key);
    const item = items[index];
    if (!item) return;
    this.selectedId = idOf(item);
    if (key.name === 'text' || key.name === 'enter') item.choose();
  }

  #indexIn(items: readonly Item[]): number {
    return Math.max(
      0,
      items.findIndex((item) => idOf(item) === this.selectedId),
    );
  }
}
