import type { JSX } from 'preact';
import { addressOn, GATEWAY } from '../../../runtime/acl/address.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { deployFolderCommand } from '../parts/commands.ts';
import { matches, Search } from '../parts/controls.tsx';
import { Empty, Loaded, NoMatch, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, Said } from '../parts/text.tsx';
import { Travellers } from './journey.tsx';
import { useListing } from './listing.ts';

interface Holding {
  readonly name: string;
  readonly agents: readonly AgentStatus[];
}

export function AgentsPage(): JSX.Element {
  const listing = useListing();
  return (
    <Page
      title="Agents"
      lead="As each node last reported. Open one for its memory, state, log and actions."
      tools={<Search label="Search agents" />}
    >
      <Loaded query={listing}>
        {({ agents, devices }) => <AgentTable nodes={[{ name: GATEWAY, agents }, ...devices]} />}
      </Loaded>
      <Travellers />
    </Page>
  );
}

export function AgentTable({ nodes }: { readonly nodes: readonly Holding[] }): JSX.Element {
  const { text } = usePlace().query;
  const all = nodes.flatMap(({ name, agents }) =>
    agents.map((agent) => ({ ...agent, address: addressOn(name, agent.name) })),
  );
  return (
    <Table
      rows={all.filter(({ address, app, version, phase }) => matches(text, address, app, version, phase))}
      keyOf={({ address }) => address}
      empty={
        all.length > 0 ? (
          <NoMatch />
        ) : (
          <Empty
            title="No agents yet"
            command={`midge new counter && ${deployFolderCommand('counter', nodes.at(-1)?.name ?? GATEWAY)}`}
          >
            To write one and deploy it:
          </Empty>
        )
      }
      columns={{
        Agent: (agent) => (
          <>
            <a href={linkTo('agents', agent.address)}>{agent.address}</a>
            {troubleOf(agent) && (
              <small class="wrong">
                <Said text={troubleOf(agent)} />
              </small>
            )}
          </>
        ),
        App: ({ app }) => <Said text={app} />,
        Version: ({ version }) => <Said text={version} />,
        Phase: (agent) => <Phase agent={agent} />,
      }}
    />
  );
}

export const troubleOf = ({ problem, setback }: AgentStatus): string =>
  problem ?? (setback ? `${setback.version} failed its probation: ${setback.reason}` : '');

export function Phase({
  agent: { phase, parked, onProbation, slowed, problem },
}: {
  readonly agent: AgentStatus;
}): JSX.Element {
  return (
    <span class="marks">
      <Badge tone={phase === 'started' ? 'good' : problem ? 'bad' : 'quiet'}>{parked ? 'swapped out' : phase}</Badge>
      {onProbation && <Badge tone="busy">on probation</Badge>}
      {slowed && <Badge tone="medium">slowed</Badge>}
    </span>
  );
}
