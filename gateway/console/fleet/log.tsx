import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogLine } from '../../../runtime/host/log-buffer.ts';
import { ANOTHER_RUN, LogCursor } from '../../client/log-cursor.ts';
import { api } from '../data/api.ts';
import { pause, useLongPoll } from '../data/polling.ts';
import { useProblem } from '../data/use-query.ts';
import { Problem } from '../parts/controls.tsx';
import { Card } from '../parts/page.tsx';
import { formatTimeOfDay, SafeText } from '../parts/text.tsx';

const KEPT_LINES = 500;
/** The gateway waits this long for a device's answer. */
const HOLDS = 90_000;

/** A line, or the place where the lines of one boot end. */
type Entry = { readonly key: string; readonly line?: LogLine };

interface Props {
  readonly node: string;
  readonly name: string;
  readonly isOnline: boolean;
}

/** It keeps its lines while the node is away. */
export function Log({ node, name, isOnline }: Props): JSX.Element | null {
  const [entries, setEntries] = useState<readonly Entry[]>();
  const [problem, setError] = useProblem();
  const [cursor] = useState(() => new LogCursor());
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const skipsWait = useRef(true);

  useLongPoll(async (signal) => {
    if (!isOnline) return pause(Number.POSITIVE_INFINITY, signal);
    // After a failure it does not wait for a line, so that the error goes as soon as the node answers.
    const query = { node, name, ...cursor.query, follow: skipsWait.current ? undefined : true } as const;
    const page = await api.get('nodes/:node/logs', query, { signal, holds: HOLDS }).catch((error) => {
      skipsWait.current = true;
      if (!signal.aborted) setError(error);
      throw error;
    });
    skipsWait.current = false;
    const { lines, isAnotherRun } = cursor.advance(page);
    const news: Entry[] = lines.map((line) => ({ key: `${page.run} ${line.number}`, line }));
    if (isAnotherRun) news.unshift({ key: `${page.run} after ${lines[0]?.number}` });
    setError(undefined);
    setEntries((earlier = []) => [...earlier, ...news].slice(-KEPT_LINES));
  }, `${name}@${node} ${isOnline}`);

  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries]);

  if (!isOnline && !entries) return null;
  return (
    <Card
      title="Log"
      tools={entries?.length === KEPT_LINES && <span class="muted">The latest {KEPT_LINES} lines</span>}
    >
      {isOnline && <Problem text={problem} />}
      {entries?.length === 0 && (
        <p class="muted">
          Nothing yet. What it writes with <code>console.log</code> shows here, and so do its failures.
        </p>
      )}
      <div
        ref={box}
        class="code log"
        role="log"
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
          isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 8;
        }}
      >
        {entries?.map(({ key, line }) =>
          line ? (
            <p key={key} class={line.level}>
              <time>{formatTimeOfDay(line.time)}</time>
              <span>{line.level}</span>
              <SafeText text={line.text} />
            </p>
          ) : (
            <div key={key} class="muted">
              {ANOTHER_RUN}
            </div>
          ),
        )}
      </div>
    </Card>
  );
}
