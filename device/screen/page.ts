import type { Ui } from '../../runtime/features/ui/ui.ts';
import { wrap } from './cells.ts';

export const COLUMNS = 32;
export const ROWS = 12;
/** The rows between the title and the line of keys. */
export const BODY_ROWS = ROWS - 2;

export const KEY_NAMES = [
  'up',
  'down',
  'left',
  'right',
  'home',
  'end',
  'pageup',
  'pagedown',
  'enter',
  'escape',
  'backspace',
  'delete',
  'clear',
] as const;

export type Key = { readonly name: (typeof KEY_NAMES)[number] } | { readonly name: 'text'; readonly text: string };

export interface Line {
  readonly text: string;
  readonly style?: 'bar' | 'selected' | 'strong' | 'faint';
}

export type Cursor = { readonly row: number; readonly column: number };

export interface View {
  readonly title: string;
  /** At the right of the title. */
  readonly corner?: string;
  readonly body: readonly Line[];
  readonly keys: string;
  /** Within the body. */
  readonly cursor?: Cursor;
}

/** A page keeps only its place. What it shows is read afresh each time, since the model changes under it. */
export interface Page {
  /** Undefined if the page's subject is gone. */
  draw(): View | undefined;
  /** Escape never gets here: it always goes back. */
  press(key: Key): void;
}

/** What a page can reach. */
export interface Shell {
  readonly ui: Ui;
  open(page: Page): void;
  /** Leaves the current page, for `next` or else for the one before. */
  leave(next?: Page): void;
}

export const paragraph = (text: string | undefined, style?: Line['style']): Line[] =>
  text ? wrap(text, COLUMNS).map((line) => ({ text: line, style })) : [];

export const warning = (text: string | undefined): Line[] => paragraph(text && `! ${text}`, 'strong');

/** Where a key moves a position that runs from 0 to `last`. */
export function moved(position: number, last: number, { name }: Key): number {
  const steps: Partial<Record<Key['name'], number>> = {
    up: -1,
    down: 1,
    pageup: -BODY_ROWS,
    pagedown: BODY_ROWS,
    home: -Infinity,
    end: Infinity,
  };
  return Math.max(0, Math.min(last, Math.min(position, last) + (steps[name] ?? 0)));
}

/** The first of `rows` lines to show, so that `focus` is near their middle. */
export function windowStart(focus: number, length: number, rows: number): number {
  return Math.max(0, Math.min(focus - Math.floor(rows / 2), length - rows));
}

/** Arrows that say on which sides of a window there is more. */
export function scrollMarks(start: number, rows: number, length: number): string {
  return (start > 0 ? '↑' : '') + (start + rows < length ? '↓' : '');
}
