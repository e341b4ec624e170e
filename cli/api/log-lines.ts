import { ANOTHER_RUN, LogCursor } from '../../gateway/client/log-cursor.ts';
import type { LogLine } from '../../runtime/host/log-buffer.ts';
import { remark } from '../terminal/output.ts';
import type { ApiClient } from './client.ts';
import { Follower } from './follower.ts';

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
  const follower = new Follower({ follow });
  for (let hasMore = true; hasMore || follow; ) {
    const page = await follower.read((wait) =>
      api.get('nodes/:node/logs', { node, name, follow: wait ? true : undefined, ...cursor.query }),
    );
    const { lines, isAnotherRun } = cursor.advance(page);
    if (isAnotherRun) remark(ANOTHER_RUN);
    yield* lines;
    hasMore = page.hasMore;
  }
}
