import { stringifyJson } from '../runtime/encoding/json.ts';
import type { LogLine } from '../runtime/host/log-book.ts';

/** Control characters and bidirectional overrides, with which text could redraw or reorder a terminal's lines. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that stays text in a terminal. The escapes are JSON's, so JSON keeps its meaning. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function print(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

/** For everything that is not the command's data. */
export function remark(text: string): void {
  process.stderr.write(`${harmless(text)}\n`);
}

export function printJson(value: unknown): void {
  print(stringifyJson(value));
}

export function printTable(header: readonly string[], rows: readonly (readonly string[])[]): void {
  const cells = [header, ...rows].map((row) => row.map((cell) => harmless(cell).replace(/\s+/g, ' ')));
  const widths = header.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  print(lines.join('\n'));
}

/** Some of a list that may be very long. */
export function listSome(names: readonly string[], most = 20): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

/** Later lines of an entry are indented, so that an agent cannot forge another's. */
export function formatLog({ time, agent, level, text }: LogLine): string {
  return `${new Date(time).toJSON()} ${level.padEnd(5)} ${agent}: ${text.replace(/\n */g, '\n    ')}`;
}

/** A word as a POSIX shell needs it, for commands that are printed to be pasted. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Resolves on Ctrl-C or SIGTERM, or when a parent that holds an IPC channel to this process has gone. */
export function untilSignalled(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'disconnect']) process.once(signal, () => resolve());
  });
}
