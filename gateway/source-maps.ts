import { traceMapper } from '../runtime/bundle/source-map.ts';
import { utf8 } from '../runtime/encoding/bytes.ts';
import type { LogLine } from '../runtime/host/log-book.ts';
import type { Journal } from '../runtime/store/journal.ts';

/* Source maps stay at the gateway, so that devices spend no bytes on them. */

export function saveSourceMap(journal: Journal, bundleId: string, sourceMap: string): void {
  journal.put(`source-map/${bundleId}`, utf8(sourceMap));
}

/** Gives stack traces in the developer's own files and lines. */
export async function withSourceLines(journal: Journal, lines: readonly LogLine[]): Promise<LogLine[]> {
  const mappers = new Map<string, (text: string) => string>();
  for (const id of new Set(lines.map(({ bundle }) => bundle))) {
    const stored = /^[0-9a-f]{32}$/.test(id) && (await journal.get(`source-map/${id}`));
    if (stored) mappers.set(id, traceMapper(new TextDecoder().decode(stored)));
  }
  return lines.map((line) => ({ ...line, text: mappers.get(line.bundle)?.(line.text) ?? line.text }));
}
