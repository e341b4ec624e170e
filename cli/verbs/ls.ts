import type { Result } from '../../gateway/client/calls.ts';
import { formatDuration } from '../../runtime/base/units.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import { formatLabels } from '../../runtime/node/api/caller.ts';
import type { ApiOptions } from '../api/client.ts';
import { describePhase } from '../fleet/agent-text.ts';
import { TARGETS } from '../options/common.ts';
import { print, printJson, printTable } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const ls: Verb = (program) =>
  program
    .verb('ls', 'list the devices and their agents', 'midge ls', 'midge ls site=north')
    .argument('[devices]', TARGETS)
    .apiAction(async (api, to: string | undefined, options: ApiOptions) => {
      const listing = await api.get('devices', { to });
      if (options.json) printJson(listing);
      else printListing(listing);
    });

type Listing = Result<'GET', 'devices'>;
type Device = Listing['devices'][number];

function printListing({ devices, agents, dropped }: Listing): void {
  if (devices.length === 0) print('No devices. Add one with `midge enroll NAME`, or simulate one with `midge sim`.');
  else printDevices(devices);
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
  const address = agent.name.includes('@') ? `${agent.name} on ${node}` : `${agent.name}@${node}`;
  const caveat = state === 'online' ? '' : state === 'by-mail' ? 'by its last mail, ' : 'unknown; was ';
  return [address, agent.app, agent.version, caveat + describePhase(agent)];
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

function printDevices(devices: readonly Device[]): void {
  const isCluster = devices.some(({ gateway }) => gateway !== null);
  const inCluster = (cell: string): string[] => (isCluster ? [cell] : []);
  const header = ['DEVICE', 'PROFILE', 'RELEASE', 'STATE', 'LINK', ...inCluster('GATEWAY'), 'LAST CONTACT'];
  const rows = devices.map((device) => {
    const { name, profile, release, state, link, gateway, queued, errorRate, labels } = device;
    const via = inCluster(gateway?.replace(/^\w+:\/\//, '') ?? '-');
    const errors = `${(errorRate * 100).toFixed(1)}%`;
    const contact = describeContact(device);
    return [name, profile, release, state, link, ...via, contact, queued, errors, formatLabels(labels) || '-'];
  });
  printTable([...header, 'QUEUED', 'ERRORS', 'LABELS'], rows);
}
