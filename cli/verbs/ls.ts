import type { Result } from '../../gateway/client/calls.ts';
import { formatDuration } from '../../runtime/base/units.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import { formatLabels } from '../../runtime/node/api/caller.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { describePhase } from '../fleet/agent-text.ts';
import { withApiOptions } from '../options/api.ts';
import { TARGETS } from '../options/common.ts';
import { print, printJson, printTable } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const ls: Verb = (program) =>
  withApiOptions(
    verb(program, 'ls', 'list the devices and their agents', 'midge ls', 'midge ls site=north').argument(
      '[devices]',
      TARGETS,
    ),
  ).action(async (to: string | undefined, options: ApiOptions) => {
    const listing = await new ApiClient(options).get('devices', { to });
    if (options.json) printJson(listing);
    else printListing(listing);
  });

type Listing = Result<'GET', 'devices'>;
type Device = Listing['devices'][number];

function printListing({ devices, agents, dropped }: Listing): void {
  const isShared = devices.some(({ gateway }) => gateway !== null);
  if (devices.length === 0) print('No devices. Add one with `midge enroll NAME`, or simulate one with `midge sim`.');
  else
    printTable(
      [
        'DEVICE',
        'PROFILE',
        'RELEASE',
        'STATE',
        'LINK',
        ...(isShared ? ['GATEWAY'] : []),
        'LAST CONTACT',
        'QUEUED',
        'ERRORS',
        'LABELS',
      ],
      devices.map((device) => deviceRow(device, isShared)),
    );
  const rows = [{ name: 'gateway', state: 'online' as const, agents }, ...devices].flatMap((node) =>
    node.agents.map((agent) => agentRow(agent, node.name, node.state)),
  );
  if (rows.length > 0) {
    print('');
    printTable(['AGENT', 'APP', 'VERSION', 'PHASE'], rows);
  }
  const notes = devices.flatMap((device) =>
    notesOn(device).map((note) => (note.startsWith(`${device.name} `) ? note : `${device.name}: ${note}`)),
  );
  if (notes.length > 0) print('');
  for (const note of notes) print(note.replace(/\s+/g, ' '));
  if (dropped > 0) print(`\nPackets that belonged to no session, and were dropped: ${dropped}`);
}

function agentRow(agent: AgentStatus, node: string, state: Device['state']): string[] {
  const phase = describePhase(agent);
  return [
    agent.name.includes('@') ? `${agent.name} on ${node}` : `${agent.name}@${node}`,
    agent.app,
    agent.version,
    state === 'online' ? phase : state === 'by-mail' ? `by its last mail, ${phase}` : `unknown; was ${phase}`,
  ];
}

const notesOn = ({ problem, deployments = [], orders = [] }: Device): string[] => [
  ...(problem?.split('\n') ?? []),
  ...deployments.map(
    ({ rollout, action, agent, version }) =>
      `waiting to ${action} ${agent}${version ? ` ${version}` : ''} (rollout ${rollout})`,
  ),
  ...orders.map(({ subject, agent }) => `an order is waiting: ${subject} ${agent ?? ''}`.trim()),
];

function describeContact({ lastContact, lastContactAfter }: Device): string {
  if (lastContactAfter) return 'unknown';
  if (lastContact === null) return 'never';
  const seconds = Math.round((Date.now() - Date.parse(lastContact)) / 1000);
  return seconds < 1 ? 'now' : `${formatDuration(seconds * 1000)} ago`;
}

function deviceRow(device: Device, isShared: boolean): string[] {
  const { name, profile, release, state, link, gateway, queued, errorRate, labels } = device;
  return [
    name,
    profile ?? '-',
    release ?? '-',
    state,
    link ?? '-',
    ...(isShared ? [gateway?.replace(/^\w+:\/\//, '') ?? '-'] : []),
    describeContact(device),
    String(queued),
    `${(errorRate * 100).toFixed(1)}%`,
    formatLabels(labels) || '-',
  ];
}
