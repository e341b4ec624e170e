import { stringifyJson } from '../runtime/encoding/json.ts';
import { harmless } from '../runtime/harmless.ts';
import type { LogLine } from '../runtime/host/log-book.ts';
import { withoutSecrets } from '../runtime/secrets.ts';

export function print(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

/** For everything that is not the command's data. */
export function remark(text: string): void {
  process.stderr.write(`${harmless(withoutSecrets(text))}\n`);
}

export function printJson(value: unknown): void {
  print(stringifyJson(value));
}

/** Prints something that an API gave: as JSON if that was asked for, or else as described. */
export function printOne<T>(item: T, options: { readonly json?: true }, describe: (item: T) => string): void {
  printEach([item], options, describe);
}

export function printEach<T>(
  items: readonly T[],
  { json }: { readonly json?: true },
  describe: (item: T) => string,
): void {
  if (items.length > 0) print(items.map((item) => (json ? JSON.stringify(item) : describe(item))).join('\n'));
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

/** Resolves on Ctrl-C, SIGTERM or a closed terminal, or when a parent that holds an IPC channel to this process has gone. */
export function untilSignalled(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect']) process.once(signal, () => resolve());
  });
}
