import { ANOTHER_RUN, LogCursor } from '../gateway/client/log-cursor.ts';
import type { NodeLog } from '../gateway/core/routes/logs.ts';
import type { LogLine } from '../runtime/host/log-buffer.ts';
import { throughOutage } from './api/follower.ts';
import type { ApiClient } from './api-client.ts';
import { remark } from './terminal.ts';

export interface LogQuery {
  /** One agent's lines only. */
  readonly name?: string;
  /** Goes on for ever, through outages of the gateway and of the device. */
  readonly follow?: true;
}

export async function* logLines(
  api: ApiClient,
  node: string,
  { name, follow }: LogQuery,
  cursor = new LogCursor(),
): AsyncGenerator<LogLine> {
  for (let hasMore = true; hasMore || follow; ) {
    // The first call must not wait, so that a wrong name or address is told at once.
    const waits = cursor.hasBegun ? follow : undefined;
    const ask = (): Promise<NodeLog> => api.get(`nodes/${node}/logs`, { name, follow: waits, ...cursor.query });
    const page = await (waits ? throughOutage(ask) : ask());
    const { lines, isAnotherRun } = cursor.advance(page);
    if (isAnotherRun) remark(ANOTHER_RUN);
    yield* lines;
    hasMore = page.hasMore;
  }
}
