import type { JSX } from 'preact';
import { isInTrouble } from '../../../runtime/host/status.ts';
import { formatLabels, type Labels } from '../../../runtime/node/api/caller.ts';
import type { DeviceStatus } from '../../core/devices/device-status.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { Chooser, matches, Search } from '../parts/controls.tsx';
import { Empty, Loaded, NoMatch, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, Badge, counted, formatCount, formatMoment, SafeText, type Tone, Trouble } from '../parts/text.tsx';
import { type ListedDevice, useListing } from './listing.ts';

interface OfDevice {
  readonly device: DeviceStatus;
}

const STATES: Record<DeviceStatus['state'], Tone> = {
  online: 'good',
  offline: 'bad',
  invited: 'quiet',
  'by-mail': 'busy',
};

/** From this share of frames lost, a link is worth a look. */
const NOTABLE_LOSS = 0.05;

/** Counts what its queue lists, which leaves out the console's own read-only questions. */
const waitingFor = ({ messages, orders }: ListedDevice): number => messages + orders.length;

/** Worst first. */
const TROUBLES: readonly ((device: ListedDevice) => boolean)[] = [
  ({ problem }) => problem !== null,
  ({ state }) => state === 'offline',
  ({ agents }) => agents.some(isInTrouble),
  ({ errorRate }) => errorRate >= NOTABLE_LOSS,
  ({ state }) => state === 'invited',
  () => true,
];

/** By the value of `order` in the address. The lowest rank comes first. */
const RANKS = {
  '': { label: 'Trouble first', of: (device) => TROUBLES.findIndex((has) => has(device)) },
  name: { label: 'By name', of: () => 0 },
  silence: {
    label: 'Longest silent first',
    of: (device) => new Date(device.lastContact ?? device.lastContactAfter ?? 0).getTime(),
  },
  queue: { label: 'Longest queue first', of: (device) => -waitingFor(device) },
  loss: { label: 'Highest loss first', of: ({ errorRate }) => -errorRate },
} satisfies Record<string, { readonly label: string; of(device: ListedDevice): number }>;

const ORDERS = Object.entries(RANKS).map(([value, { label }]) => [value, label] as const);

/** Devices of equal rank keep their order, which is by name. */
function inOrder(devices: readonly ListedDevice[], order = ''): ListedDevice[] {
  const { of } = RANKS[Object.hasOwn(RANKS, order) ? (order as keyof typeof RANKS) : ''];
  return devices.toSorted((a, b) => of(a) - of(b));
}

export const State = ({ device: { state } }: OfDevice): JSX.Element => (
  <Badge tone={STATES[state]}>{state.replace('-', ' ')}</Badge>
);

export function LastContact({ device: { lastContact, lastContactAfter } }: OfDevice): JSX.Element {
  if (lastContact) return <Ago time={lastContact} />;
  if (!lastContactAfter) return <span class="muted">never</span>;
  return (
    <span title="The gateway crashed while it was connected">unknown, after {formatMoment(lastContactAfter)}</span>
  );
}

export const labelsOf = (labels: Labels): JSX.Element | false =>
  formatLabels(labels) !== '' && <SafeText text={formatLabels(labels).replaceAll(',', ', ')} />;

function troubleOf({ problem, agents }: DeviceStatus): string {
  const names = agents.filter(isInTrouble).map(({ name }) => name);
  return [problem, names.length > 0 && `In trouble: ${names.join(', ')}`].filter(Boolean).join('\n');
}

function Queued({ device }: { readonly device: ListedDevice }): JSX.Element {
  const [queued, { deployments }] = [waitingFor(device), device];
  return (
    <span class="marks">
      {queued > 0 ? <Badge tone="medium">{formatCount(queued)}</Badge> : deployments.length === 0 && 0}
      {deployments.length > 0 && <Badge tone="medium">{counted(deployments.length, 'deployment')}</Badge>}
    </span>
  );
}

export function Loss({ device: { errorRate, state } }: OfDevice): JSX.Element | null {
  if (state === 'invited') return null;
  const text = `${(errorRate * 100).toFixed(1)}%`;
  return errorRate < NOTABLE_LOSS ? (
    <span>{text}</span>
  ) : (
    <Badge tone={errorRate < 0.25 ? 'medium' : 'bad'}>{text}</Badge>
  );
}

export function DevicesPage(): JSX.Element {
  const listing = useListing();
  const { text, order } = useLocation().query;
  const all = listing.data?.devices ?? [];
  const online = all.filter(({ state }) => state === 'online').length;
  const queued = all.reduce((sum, device) => sum + waitingFor(device), 0);
  return (
    <Page
      title="Devices"
      lead={
        all.length > 0 &&
        `${formatCount(online)} of ${formatCount(all.length)} online, ${counted(queued, 'message')} waiting at the gateway`
      }
      tools={
        <>
          <Search label="Search devices" />
          <Chooser name="order" label="Order" options={ORDERS} />
        </>
      }
    >
      <Loaded query={listing}>
        {({ devices }) => (
          <Table
            rows={inOrder(devices, order).filter(({ name, state, profile, labels }) =>
              matches(text, name, state, profile, formatLabels(labels)),
            )}
            keyOf={({ name }) => name}
            empty={
              devices.length > 0 ? (
                <NoMatch />
              ) : (
                <Empty title="No devices yet" command="midge enroll pi-1">
                  Simulate one with <code>midge sim palm-1</code>, or make a join token for a real one:
                </Empty>
              )
            }
            columns={{
              Device: (device) => (
                <>
                  <a href={linkTo('devices', device.name)}>{device.name}</a>
                  <Trouble text={troubleOf(device)} />
                </>
              ),
              State: (device) => <State device={device} />,
              Link: ({ link }) => link && <SafeText text={link} />,
              'Last contact': (device) => <LastContact device={device} />,
              Loss: (device) => <Loss device={device} />,
              Queued: (device) => <Queued device={device} />,
              Profile: ({ profile }) => profile && <SafeText text={profile} />,
              Labels: ({ labels }) => labelsOf(labels),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
