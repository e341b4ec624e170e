import { harmless } from '../../runtime/base/harmless.ts';
import { withoutLikelySecrets } from '../../runtime/base/secrets.ts';
import type { LogLine } from '../../runtime/host/log-buffer.ts';

export function print(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

/** Writes to standard error, for everything that is not the command's data. */
export function remark(text: string): void {
  process.stderr.write(`${harmless(withoutLikelySecrets(text, wasTyped))}\n`);
}

function wasTyped(part: string): boolean {
  const variables = Object.entries(process.env).flatMap(([name, value = '']) =>
    name.startsWith('MIDGE_') ? value : [],
  );
  return [...process.argv.slice(2), ...variables].some((value) => value.includes(part));
}

/** For plain JSON, as the API gives it, in which bytes are `{ "$bytes": ... }` already. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

interface Format {
  readonly json?: true;
}

/** As JSON if that was asked for, or else as described. */
export function printOne<T>(item: T, format: Format, describe: (item: T) => string): void {
  printEach([item], format, describe);
}

export function printEach<T>(items: readonly T[], { json }: Format, describe: (item: T) => string): void {
  if (items.length > 0) print(items.map((item) => (json ? JSON.stringify(item) : describe(item))).join('\n'));
}

/** A table shows null as a dash. */
export type Cell = string | number | null;

export interface Table<T> {
  readonly header: readonly string[];
  readonly row: (item: T) => readonly Cell[];
  readonly ifNone: string;
}

/** As one JSON array if that was asked for, or else as a table. */
export function printList<T>(items: readonly T[], { json }: Format, { header, row, ifNone }: Table<T>): void {
  if (json) printJson(items);
  else if (items.length === 0) print(ifNone);
  else printTable(header, items.map(row));
}

/** Always one line: on a line of its own, text from a device could pass for another entry. */
export const columns = (...cells: readonly Cell[]): string =>
  cells
    .filter(Boolean)
    .map((cell) => String(cell).replace(/\s+/g, ' '))
    .join('  ');

export function printTable(header: readonly string[], rows: readonly (readonly Cell[])[]): void {
  const cells = [header, ...rows].map((row) => row.map((cell) => harmless(String(cell ?? '-')).replace(/\s+/g, ' ')));
  const widths = header.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const padded = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)));
  print(padded.map((row) => row.join('  ').trimEnd()).join('\n'));
}

/** The start of a list that may be very long. */
export function listSome(names: readonly string[], most = 20): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export type LogFormat = 'text' | 'json';

/** Later lines of an entry are indented, so that an agent cannot forge another's. */
export function formatLog(
  { time, agent, level, text }: Omit<LogLine, 'number' | 'bundle'>,
  format: LogFormat = 'text',
): string {
  if (format === 'json') return JSON.stringify({ time: new Date(time).toJSON(), level, agent, text });
  return `${new Date(time).toJSON()} ${level.padEnd(5)} ${agent}: ${text.replace(/\n */g, '\n    ')}`;
}

/** A word as a POSIX shell needs it, for commands that are printed to be pasted. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
