import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isComplaint } from '../../../runtime/acl/replies.ts';
import { formatSize } from '../../../runtime/base/units.ts';
import { LARGEST_TRACED, TRACED_MESSAGES, type TraceEntry } from '../../features/trace/trace.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { useQuery } from '../data/use-query.ts';
import { Chooser, LinkButton, Search } from '../parts/controls.tsx';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { StableRows } from '../parts/stable-rows.tsx';
import { Badge, formatCount, formatTimeOfDay, Json, SafeText } from '../parts/text.tsx';

const SHOWN = 200;
const PREVIEW_LENGTH = 160;
const CUTS = {
  large: `Content over ${formatSize(LARGEST_TRACED)} is not kept.`,
  management: 'Orders and their answers may hold code or configuration, so their content is not kept.',
};

export function TracePage(): JSX.Element {
  const { query } = useLocation();
  const { text, after } = query;
  const management = query.management ? true : undefined;
  const trace = useQuery('trace', { text, management, before: after, limit: SHOWN + 1 }, { every: 1000 });
  const [held, setHeld] = useState<{ readonly query: object; readonly entries: readonly TraceEntry[] }>();
  // A new search ends the pause.
  const isPaused = held?.query === query;
  const hold = (): void => setHeld(isPaused ? held : { query, entries: trace.data ?? [] });
  return (
    <Page
      title="Message trace"
      lead={`The last ${formatCount(TRACED_MESSAGES)} messages to pass the gateway since it started, newest first.`}
      tools={
        <>
          <Search label="Address, action or content" />
          <Chooser
            name="management"
            label="Show"
            options={[
              ['', 'Agents and operators'],
              ['true', 'With management'],
            ]}
          />
          <button type="button" onClick={isPaused ? () => setHeld(undefined) : hold}>
            {isPaused ? 'Resume' : 'Pause'}
          </button>
        </>
      }
    >
      <Loaded query={trace}>
        {(latest) => {
          const entries = isPaused ? held.entries : latest;
          if (entries.length > 0) return <Entries entries={entries} onOpen={hold} />;
          if (after)
            return (
              <Empty title="No older messages are kept">
                <PageLink>Newest</PageLink>
              </Empty>
            );
          return (
            <Empty
              title={text ? 'No message matches' : 'No messages yet'}
              command="midge send ops@gateway hello --no-wait"
            >
              Messages between agents on one device never pass the gateway. To send one to your own inbox:
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}

function PageLink({ after, children }: { readonly after?: number; readonly children: string }): JSX.Element {
  return <LinkButton to={linkTo('trace', undefined, { ...useLocation().query, after })}>{children}</LinkButton>;
}

/** @param entries one more than a page, if there are older ones */
function Entries({
  entries,
  onOpen,
}: {
  readonly entries: readonly TraceEntry[];
  readonly onOpen: () => void;
}): JSX.Element {
  const { after } = useLocation().query;
  const top = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => top.current?.closest('main')?.scrollTo(0, 0), [after]);
  return (
    <StableRows rows={entries.slice(0, SHOWN)} keyOf={({ time, number }) => `${time} ${number}`}>
      {(rows) => (
        <div ref={top} class="stack">
          <div class="trace">
            {rows.map(({ row, key }) => (
              <Entry key={key} entry={row} onOpen={onOpen} />
            ))}
          </div>
          <footer class="row">
            {after && <PageLink>Newest</PageLink>}
            {entries.length > SHOWN && <PageLink after={rows.at(-1)?.row.number}>Older</PageLink>}
          </footer>
        </div>
      )}
    </StableRows>
  );
}

/** Opening one pauses the trace, so that it does not move away as it is read. */
function Entry({ entry, onOpen }: { readonly entry: TraceEntry; readonly onOpen: () => void }): JSX.Element {
  const { time, bytes, message, cut } = entry;
  const [isOpen, setOpen] = useState(false);
  return (
    <details
      onToggle={({ currentTarget: { open } }) => {
        setOpen(open);
        if (open) onOpen();
      }}
    >
      <summary>
        <time>{formatTimeOfDay(time)}</time>
        <Badge tone={isComplaint(message) ? 'bad' : message.performative === 'inform' ? 'quiet' : 'busy'}>
          {message.performative}
        </Badge>
        <SafeText text={`${message.sender} → ${message.receivers.join(', ')}`} />
        <code>
          <SafeText text={JSON.stringify(message.content)?.slice(0, PREVIEW_LENGTH) ?? ''} />
        </code>
        <span class="muted">{formatSize(bytes)}</span>
      </summary>
      {isOpen && <Json value={message} />}
      {isOpen && cut && <p class="muted">{CUTS[cut]}</p>}
    </details>
  );
}
