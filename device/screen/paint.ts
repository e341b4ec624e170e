import { toWidth, wrap } from './cells.ts';
import type { Frame } from './handheld.ts';
import { COLUMNS, type Line, ROWS } from './page.ts';

const CSI = '\x1b[';
const STYLES: Record<NonNullable<Line['style']>, string> = { bar: '1;7', selected: '7', strong: '1', faint: '2' };
const FRAMED_COLUMNS = COLUMNS + 2;
const FRAMED_ROWS = ROWS + 2;

/** Escape codes that enter and leave the alternate screen, with bracketed paste and no wrapping. */
export const TAKE_OVER = `${CSI}?1049h${CSI}?2004h${CSI}?7l`;
export const HAND_BACK = `${CSI}0m${CSI}?25h${CSI}?7h${CSI}?2004l${CSI}?1049l`;

export interface Size {
  readonly columns: number;
  readonly rows: number;
}

const styled = ({ text, style }: Line): string => (style ? `${CSI}${STYLES[style]}m${text}${CSI}0m` : text);

/** What to write on each row of a terminal: the handheld in a border, and under it as much of the log as fits. */
export function paintRows({ lines }: Frame, log: readonly string[], { columns, rows }: Size): string[] {
  if (columns < COLUMNS || rows < ROWS) return wrap(`This needs ${COLUMNS} columns and ${ROWS} rows.`, columns);
  if (!hasBorder({ columns, rows })) return lines.map(styled);
  const rule = '─'.repeat(COLUMNS);
  // Terminals disagree on the width of some characters, so the right border is put in its column, whatever came before.
  const bordered = lines.map((line) => `│${styled(line)}${CSI}${FRAMED_COLUMNS}G${CSI}K│`);
  const latest = log.slice(Math.max(0, log.length - (rows - FRAMED_ROWS)));
  return [
    `┌${rule}┐`,
    ...bordered,
    `└${rule}┘`,
    ...latest.map((text) => styled({ text: toWidth(text, columns), style: 'faint' })),
  ];
}

/** Rewrites only the rows that differ, since the terminal may be at the end of a slow line. */
export function repaint(before: readonly string[] | undefined, after: readonly string[]): string {
  const changes = after.map((row, index) => (row === before?.[index] ? '' : `${CSI}${index + 1}H${CSI}2K${row}`));
  return `${CSI}?25l${before ? '' : `${CSI}2J`}${changes.join('')}`;
}

export function placeCursor({ cursor }: Frame, size: Size): string {
  const origin = hasBorder(size) ? 2 : 1;
  return cursor ? `${CSI}${origin + cursor.row};${origin + cursor.column}H${CSI}?25h` : '';
}

const hasBorder = ({ columns, rows }: Size): boolean => columns >= FRAMED_COLUMNS && rows >= FRAMED_ROWS;
