import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { isComplaint } from '../../../runtime/acl/replies.ts';
import { formatSize } from '../../../runtime/units.ts';
import { LARGEST_TRACED, TRACED_MESSAGES, type TraceEntry } from '../../trace.ts';
import { usePlace } from '../data/place.ts';
import { useQuery } from '../data/use-query.ts';
import { Chooser, Search } from '../parts/controls.tsx';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { Badge, formatCount, formatTimeOfDay, Json, Said } from '../parts/text.tsx';

const SHOWN = 200;
const PREVIEW_LENGTH = 160;
const CUTS = {
  large: `Content over ${formatSize(LARGEST_TRACED)} is not kept.`,
  management: 'Orders and their answers may hold code or configuration, so their content is not kept.',
};

export function TracePage(): JSX.Element {
  const { query } = usePlace();
  const { text, management } = query;
  const trace = useQuery<TraceEntry[]>('trace', { text, management, limit: SHOWN }, { every: 1000 });
  const [held, setHeld] = useState<{ readonly query: object; readonly entries: readonly TraceEntry[] }>();
  // Another search lets go of what was held.
  const isPaused = held?.query === query;
  const hold = (): void => setHeld(isPaused ? held : { query, entries: trace.data ?? [] });
  return (
    <Page
      title="Message trace"
      lead={`The newest ${SHOWN} that match, of the last ${formatCount(TRACED_MESSAGES)} to pass the gateway since it started.`}
      tools={
        <>
          <Search label="Address, performative or id" />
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
          return entries.length > 0 ? (
            <div class="trace">
              {entries.map((entry) => (
                <Entry key={entry.number} entry={entry} onOpen={hold} />
              ))}
            </div>
          ) : (
            <Empty title={text ? 'No message matches' : 'No messages yet'} command="midge send AGENT@DEVICE ACTION">
              Messages between agents on one device never pass the gateway. To send one from here:
            </Empty>
          );
        }}
      </Loaded>
    </Page>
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
        <Said text={`${message.sender} → ${message.receivers.join(', ')}`} />
        <code>
          <Said text={JSON.stringify(message.content)?.slice(0, PREVIEW_LENGTH) ?? ''} />
        </code>
        <span class="muted">{formatSize(bytes)}</span>
      </summary>
      {isOpen && <Json value={message} />}
      {isOpen && cut && <p class="muted">{CUTS[cut]}</p>}
    </details>
  );
}
