import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { GATEWAY, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { formatSize } from '../../../runtime/base/units.ts';
import type { AgentDetails } from '../../../runtime/host/status.ts';
import { OTHER_DEVICE } from '../../core/access/other-devices.ts';
import { useMay } from '../data/identity.ts';
import { linkTo, linkToList } from '../data/navigation.ts';
import { commandFor, type Work } from '../data/use-command.ts';
import { useQuery } from '../data/use-query.ts';
import { CommandButton, CommandProblem, Problem } from '../parts/controls.tsx';
import { Back, Card, Loaded, Page } from '../parts/page.tsx';
import { Facts, formatCount, Json, SafeText } from '../parts/text.tsx';
import { Actions } from './actions.tsx';
import { ordersFor, Phase, troubleOf } from './agents.tsx';
import { Journey } from './journey.tsx';
import { useListing } from './listing.ts';
import { Log } from './log.tsx';
import { Waiting } from './queue.tsx';

const WAIT = 30_000;
const ORDER_FOR: Partial<Record<AgentDetails['phase'], string>> = { started: 'start', stopped: 'stop' };

/** Its details cost the link bytes, so they are read when the page opens, after a change, and on request. */
export function AgentPage({ address }: { readonly address: string }): JSX.Element {
  const moved = useQuery('agents', { address }, { every: 2000 });
  const [mobile] = moved.data ?? [];
  const node = mobile && mobile.state !== 'ended' && mobile.place !== OTHER_DEVICE ? mobile.place : nodeOf(address);
  const name = node === nodeOf(address) ? nameOf(address) : address;
  const listing = useListing(node);
  const [device] = listing.data?.devices ?? [];
  const status = (device ?? listing.data)?.agents.find((agent) => agent.name === name);
  const isOnline = node === GATEWAY || device?.state === 'online';
  const revision = `${status?.bundle} ${status?.phase} ${status?.failing}`;
  const details = useQuery(
    status && isOnline ? 'nodes/:node/agents/:name' : undefined,
    { node, name, wait: WAIT },
    { revision },
  );
  const mayDeploy = useMay('deploy');
  const maySend = useMay('send', nodeOf(address) === GATEWAY ? 'fleet' : 'own devices');
  const orders = device && status ? ordersFor(device, status) : [];

  // One for both buttons, so that a Stop after a Start is never taken for a repeat of an earlier Stop.
  const ordering = commandFor(`order/${address}`);
  const order =
    (action: 'start' | 'stop'): Work =>
    (send) =>
      send('POST', `nodes/:node/agents/:name/${action}`, { node, name, wait: isOnline ? WAIT : 0 }).finally(
        listing.refresh,
      );
  // Stop warning of a lost answer once the order shows up as queued or as carried out.
  const latestOrder = orders.at(-1)?.subject ?? (status && ORDER_FOR[status.phase]);
  const isSettled = ordering.inDoubt === `nodes/${node}/agents/${name}/${latestOrder}`;
  useLayoutEffect(() => void (isSettled && ordering.dismiss()), [isSettled]);

  return (
    <Page
      title={address}
      back={<Back to={linkToList('agents')}>Agents</Back>}
      lead={
        status && (
          <span class="marks">
            <Phase agent={status} node={device ?? { name: node, agents: [] }} />
            <SafeText text={`${status.app} ${status.version}`} />
            {device && <a href={linkTo('devices', node)}>on {node}</a>}
          </span>
        )
      }
      tools={
        // Both are always there. One button would change its meaning under the pointer.
        status &&
        mayDeploy && (
          <>
            <CommandButton command={ordering} work={order('start')}>
              Start
            </CommandButton>
            <CommandButton command={ordering} work={order('stop')}>
              Stop
            </CommandButton>
          </>
        )
      }
    >
      <CommandProblem command={ordering} />
      {mobile && <Journey agent={mobile} onChange={moved.refresh} />}
      <Loaded query={listing}>
        {() =>
          status ? (
            <>
              <Problem text={troubleOf(status)} />
              {!isOnline && (
                <p class="banner" role="status">
                  {node} is not online, so its memory, state and log cannot be read.
                </p>
              )}
              <Waiting device={node} messages={orders} onChange={listing.refresh} />
              <div class="cards">
                {isOnline && (
                  <Loaded query={details}>
                    {({ result }) => result && <Details details={result} onRefresh={details.refresh} />}
                  </Loaded>
                )}
                {maySend && (
                  <Actions address={address} offered={details.data?.result?.actions} onDone={details.refresh} />
                )}
              </div>
              <Log key={node} node={node} name={name} isOnline={isOnline} />
            </>
          ) : (
            moved.data && !mobile && <Problem text={`there is no agent "${name}" on ${node}.`} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Details({
  details,
  onRefresh,
}: {
  readonly details: AgentDetails;
  readonly onRefresh: () => void;
}): JSX.Element {
  const { heap, turns, failures, cpuMilliseconds, mail, timers, state, stateBytes, config, pinned, awake } = details;
  const hasHeap = details.phase !== 'stopped';
  return (
    <>
      <Card
        title="Memory"
        tools={
          <>
            {hasHeap && <span class="muted">{pinned ? 'pinned awake' : awake ? 'awake' : 'asleep'}</span>}
            <button type="button" class="plain" onClick={onRefresh}>
              Refresh
            </button>
          </>
        }
      >
        {hasHeap ? (
          <>
            <p class="figure">
              {formatSize(heap.used)} <small>of {formatSize(heap.limit)}</small>
            </p>
            <progress aria-label="Heap in use" value={heap.used} max={heap.limit} />
          </>
        ) : (
          <p class="muted">It uses none while it is stopped.</p>
        )}
        <Facts
          facts={[
            ['At its peak', hasHeap && formatSize(heap.peak)],
            ['Turns', `${formatCount(turns)}, of which ${formatCount(failures)} failed`],
            ['Processor', `${cpuMilliseconds} ms`],
            ['Mailbox', `${formatCount(mail)} waiting`],
            ['Timers', <SafeText text={timers.join(', ') || 'none'} />],
          ]}
        />
      </Card>
      <Card title="State" tools={<span class="muted">{formatSize(stateBytes)}</span>}>
        {state === undefined ? (
          <p class="muted">
            It is too large to show here. <code>midge agent state</code> prints it.
          </p>
        ) : (
          <Json value={state} />
        )}
        {Object.keys(config).length > 0 && (
          <details>
            <summary>Configuration</summary>
            <Json value={config} />
          </details>
        )}
      </Card>
    </>
  );
}
