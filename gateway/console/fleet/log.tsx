import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/errors.ts';
import type { LogLine } from '../../../runtime/host/log-book.ts';
import { get } from '../data/api.ts';
import { useLongPoll } from '../data/repeating.ts';
import { Problem } from '../parts/controls.tsx';
import { Card } from '../parts/page.tsx';
import { formatTimeOfDay, Said } from '../parts/text.tsx';

const KEPT_LINES = 500;
/** The gateway waits this long for a device's answer. */
const HOLDS = 90_000;

export function Log({ node, name }: { readonly node: string; readonly name: string }): JSX.Element {
  const [lines, setLines] = useState<readonly LogLine[]>();
  const [problem, setProblem] = useState<string>();
  const after = useRef<number>(undefined);
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);

  useLongPoll(async (signal) => {
    const query = { name, after: after.current, follow: after.current === undefined ? undefined : true };
    const page = await get<{ lines: LogLine[] }>(`nodes/${node}/logs`, query, { signal, holds: HOLDS }).catch(
      (error) => {
        if (!signal.aborted) setProblem(messageOf(error));
        throw error;
      },
    );
    after.current = page.lines.at(-1)?.number ?? after.current ?? 0;
    setProblem(undefined);
    setLines((earlier = []) => [...earlier, ...page.lines].slice(-KEPT_LINES));
  }, `${name}@${node}`);

  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines]);

  return (
    <Card title="Log">
      <Problem text={problem} />
      {lines?.length === 0 && (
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
        {lines?.map(({ number, time, level, text }) => (
          <p key={`${time} ${number}`} class={level}>
            <time>{formatTimeOfDay(time)}</time>
            <span>{level}</span>
            <Said text={text} />
          </p>
        ))}
      </div>
    </Card>
  );
}
