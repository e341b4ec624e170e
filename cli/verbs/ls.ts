import type { DeviceStatus } from '../../gateway/device-status.ts';
import type { Listing } from '../../gateway/routes/devices.ts';
import { formatLabels } from '../../runtime/node/caller.ts';
import { formatDuration } from '../../runtime/units.ts';
import { describePhase } from '../agent-text.ts';
import { ApiClient, type ApiOptions } from '../api-client.ts';
import { withApiOptions } from '../api-options.ts';
import { TARGETS } from '../options.ts';
import { print, printJson, printTable } from '../terminal.ts';
import { type Verb, verb } from '../verb.ts';

export const ls: Verb = (program) =>
  withApiOptions(
    verb(program, 'ls', 'list the devices and their agents', 'midge ls', 'midge ls site=north').argument(
      '[devices]',
      TARGETS,
    ),
  ).action(async (to: string | undefined, options: ApiOptions) => {
    const listing = await new ApiClient(options).get<Listing>('devices', { to });
    if (options.json) printJson(listing);
    else printListing(listing);
  });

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
  const rows = [{ name: 'gateway', agents }, ...devices].flatMap((node) =>
    node.agents.map((agent) => [
      agent.name.includes('@') ? `${agent.name} on ${node.name}` : `${agent.name}@${node.name}`,
      agent.app,
      agent.version,
      describePhase(agent),
    ]),
  );
  if (rows.length > 0) {
    print('');
    printTable(['AGENT', 'APP', 'VERSION', 'PHASE'], rows);
  }
  for (const { name, problem } of devices) if (problem) print(`\n${name}: ${problem.replace(/\s+/g, ' ')}`);
  if (dropped > 0) print(`\nPackets that belonged to no session, and were dropped: ${dropped}`);
}

function deviceRow(
  { name, profile, release, state, link, gateway, lastContact, queued, errorRate, labels }: DeviceStatus,
  isShared: boolean,
): string[] {
  const seconds = lastContact === null ? undefined : Math.round((Date.now() - Date.parse(lastContact)) / 1000);
  const contact = seconds === undefined ? 'never' : seconds < 1 ? 'now' : `${formatDuration(seconds * 1000)} ago`;
  return [
    name,
    profile ?? '-',
    release ?? '-',
    state,
    link ?? '-',
    ...(isShared ? [gateway?.replace(/^\w+:\/\//, '') ?? '-'] : []),
    contact,
    String(queued),
    `${(errorRate * 100).toFixed(1)}%`,
    formatLabels(labels) || '-',
  ];
}
