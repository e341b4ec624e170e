import type { JSX } from 'preact';
import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import { OTHER_DEVICE } from '../../core/access/other-devices.ts';
import type { Attributes, RouteEntry } from '../../features/mobility/views.ts';
import { useMay } from '../data/identity.ts';
import { linkTo } from '../data/navigation.ts';
import type { Work } from '../data/use-command.ts';
import { useQuery } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Card, Loaded } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, Badge, Breakable, Facts, formatMoment, SafeText, type Tone } from '../parts/text.tsx';

const TONES: Record<Attributes['state'] | RouteEntry['event'] | 'missing', Tone> = {
  home: 'good',
  visiting: 'good',
  moving: 'busy',
  ended: 'quiet',
  missing: 'bad',
  arrived: 'good',
  failed: 'bad',
};

const STOPS_SHOWN = 12;
const WAIT = 70_000;

const Node = ({ name }: { readonly name: string }): JSX.Element =>
  name === GATEWAY || name === OTHER_DEVICE ? <span>{name}</span> : <a href={linkTo('devices', name)}>{name}</a>;

const Location = ({ agent: { state, place, destination } }: { readonly agent: Attributes }): JSX.Element => (
  <span class="marks">
    <Badge tone={TONES[state]}>{state}</Badge>
    <Node name={place} />
    {destination && <span>to {destination}</span>}
  </span>
);

/** Reads only the gateway's own records, so it sends nothing over a link. */
export function Journey({
  agent,
  onChange,
}: {
  readonly agent: Attributes;
  readonly onChange: () => void;
}): JSX.Element {
  const { address, url, owner, parent, state, epoch, hops, limits, expiresAt, reason } = agent;
  const log = useQuery('agents/:address/log', { address }, { revision: `${epoch} ${state}` });
  const mayRecall = useMay('deploy') && state === 'visiting';
  const recall: Work = (send) => send('POST', 'agents/:address/recall', { address, wait: WAIT }).then(onChange);
  return (
    <div class="cards">
      <Card title="Journey" tools={mayRecall && <CommandButton work={recall}>Recall</CommandButton>}>
        <Facts
          facts={[
            ['Now', <Location agent={agent} />],
            [state === 'ended' ? 'Ended' : 'Why', reason && <SafeText text={reason} />],
            ['Home', <Node name={nodeOf(address)} />],
            ['Owner', owner],
            ['Copy of', parent && <a href={linkTo('agents', parent)}>{parent}</a>],
            ['Hops', `${hops} of ${limits.hops}`],
            ['Expires', expiresAt && formatMoment(expiresAt)],
            [
              'Home URL',
              <code>
                <SafeText text={url} />
              </code>,
            ],
          ]}
        />
      </Card>
      <Card title="Route">
        <Loaded query={log}>{(entries) => <Route entries={entries} />}</Loaded>
      </Card>
    </div>
  );
}

function Route({ entries }: { readonly entries: readonly RouteEntry[] }): JSX.Element {
  const moves = entries.filter(({ event }) => event === 'arrived').slice(-STOPS_SHOWN);
  const stops = [...moves.slice(0, 1).map(({ from }) => from), ...moves.map(({ to }) => to as string)];
  return (
    <>
      <ol class="route" aria-label="Latest stops">
        {stops.map((name, index) => (
          <li key={index}>
            <Node name={name} />
          </li>
        ))}
      </ol>
      <Table
        rows={entries.toReversed()}
        keyOf={({ epoch, event }) => `${epoch} ${event}`}
        empty={<p class="muted">Its first move is not decided yet.</p>}
        columns={{
          Move: ({ from, to }) => (to === null ? `on ${from}` : `${from} to ${to}`),
          Why: ({ cause, reason }) => <SafeText text={reason ?? cause} />,
          Outcome: ({ event }) => <Badge tone={TONES[event]}>{event}</Badge>,
          When: ({ time }) => <Ago time={time} />,
        }}
      />
    </>
  );
}

export function MobileAgents(): JSX.Element | null {
  const { data = [] } = useQuery('agents', {}, { every: 3000 });
  if (data.length === 0) return null;
  return (
    <Card title="Agents that have moved">
      <Table
        rows={data.toSorted((a, b) => Number(a.state === 'ended') - Number(b.state === 'ended'))}
        keyOf={({ address }) => address}
        empty={<p />}
        columns={{
          Agent: ({ address }) => (
            <a href={linkTo('agents', address)}>
              <Breakable text={address} />
            </a>
          ),
          Now: (agent) => <Location agent={agent} />,
          Owner: ({ owner }) => owner,
          Hops: ({ hops }) => hops,
        }}
      />
    </Card>
  );
}
