import type { JSX } from 'preact';
import { addressOn, GATEWAY } from '../../../runtime/acl/address.ts';
import { type AgentStatus, isInTrouble } from '../../../runtime/host/status.ts';
import type { QueuedMessage } from '../../core/devices/device-queue.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { deployFolderCommand } from '../parts/commands.ts';
import { matches, Search } from '../parts/controls.tsx';
import { Empty, Loaded, NoMatch, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, Breakable, SafeText, type Tone, Trouble } from '../parts/text.tsx';
import { MobileAgents } from './journey.tsx';
import { type ListedDevice, useListing } from './listing.ts';

/** A device, or the gateway. */
type AgentNode = Pick<ListedDevice, 'name' | 'agents'> & Partial<ListedDevice>;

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
      <MobileAgents />
    </Page>
  );
}

export function AgentTable({ nodes }: { readonly nodes: readonly AgentNode[] }): JSX.Element {
  const { text } = useLocation().query;
  const all = nodes.flatMap((node) =>
    node.agents.map((agent) => ({ ...agent, node, address: addressOn(node.name, agent.name) })),
  );
  const found = all.filter(
    (agent) =>
      !text ||
      matches(text, agent.address, agent.app, agent.version, ...marksOf(agent, agent.node).map(([, mark]) => mark)),
  );
  return (
    <Table
      rows={found.toSorted((a, b) => Number(isInTrouble(b)) - Number(isInTrouble(a)))}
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
            <a href={linkTo('agents', agent.address)}>
              <Breakable text={agent.address} />
            </a>
            <Trouble text={troubleOf(agent)} />
          </>
        ),
        App: ({ app }) => <SafeText text={app} />,
        Version: ({ version }) => <SafeText text={version} />,
        Phase: (agent) => <Phase agent={agent} node={agent.node} />,
      }}
    />
  );
}

export const troubleOf = ({ problem, failing, setback }: AgentStatus): string =>
  [problem, failing, setback && `${setback.version} failed its probation: ${setback.reason}`]
    .filter(Boolean)
    .join('\n');

export const ordersFor = ({ orders = [] }: AgentNode, { name }: AgentStatus): QueuedMessage[] =>
  orders.filter(({ agent }) => agent === name);

const isAway = ({ state = 'online' }: AgentNode): boolean => state !== 'online';

/** Only an agent that is known to be running well is green. */
function marksOf(agent: AgentStatus, node: AgentNode): [Tone, string][] {
  const { phase, parked, onProbation, slowed, problem, failing } = agent;
  const word = parked ? 'swapped out' : failing && phase === 'started' ? 'failing' : phase;
  const tone =
    problem || word === 'failing' ? 'bad' : phase === 'started' && !slowed && !isAway(node) ? 'good' : 'quiet';
  const marks: [Tone, string][] = [[tone, isAway(node) ? `was ${word}` : word]];
  if (isAway(node)) marks.push(node.state === 'by-mail' ? ['busy', 'by mail'] : ['bad', 'device offline']);
  if (onProbation) marks.push(['busy', 'on probation']);
  if (slowed) marks.push(['medium', 'slowed']);
  for (const { subject } of ordersFor(node, agent)) marks.push(['medium', `${subject} is waiting`]);
  return marks;
}

export function Phase({ agent, node }: { readonly agent: AgentStatus; readonly node: AgentNode }): JSX.Element {
  return (
    <span class="marks">
      {marksOf(agent, node).map(([tone, text], index) => (
        <Badge key={index} tone={tone}>
          {text}
        </Badge>
      ))}
    </span>
  );
}
