import type { LogLine } from '../runtime/host/log-book.ts';
import type { LogPage } from '../runtime/node/manager.ts';
import type { ApiClient } from './api-client.ts';

export interface LogQuery {
  /** One agent's lines only. */
  readonly name?: string;
  readonly after?: number;
  readonly follow?: true;
}

export async function* logLines(api: ApiClient, node: string, query: LogQuery): AsyncGenerator<LogLine> {
  for (let after = query.after, hasMore = true; hasMore || query.follow; ) {
    const page: LogPage = await api.get(`nodes/${node}/logs`, { ...query, after });
    yield* page.lines;
    after = page.lines.at(-1)?.number ?? after;
    hasMore = page.hasMore;
  }
}
