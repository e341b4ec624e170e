import type { JSX } from 'preact';
import { formatLabels } from '../../../runtime/node/caller.ts';
import type { DeviceStatus } from '../../device-status.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { Chooser, matches, Search } from '../parts/controls.tsx';
import { Empty, Loaded, NoMatch, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, Badge, counted, formatCount, Said, type Tone } from '../parts/text.tsx';
import { inOrder, NOTABLE_LOSS, ORDERS } from './device-order.ts';
import { useListing } from './listing.ts';

interface OfDevice {
  readonly device: DeviceStatus;
}

const STATES: Record<DeviceStatus['state'], Tone> = {
  online: 'good',
  offline: 'bad',
  invited: 'quiet',
  'by-mail': 'busy',
};

export const State = ({ device: { state } }: OfDevice): JSX.Element => (
  <Badge tone={STATES[state]}>{state.replace('-', ' ')}</Badge>
);

export const LastContact = ({ device: { lastContact } }: OfDevice): JSX.Element =>
  lastContact ? <Ago time={lastContact} /> : <span class="muted">never</span>;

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
  const { text, order } = usePlace().query;
  const all = listing.data?.devices ?? [];
  const online = all.filter(({ state }) => state === 'online').length;
  const queued = all.reduce((sum, device) => sum + device.queued, 0);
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
              Device: ({ name, problem }) => (
                <>
                  <a href={linkTo('devices', name)}>{name}</a>
                  {problem && (
                    <small class="wrong">
                      <Said text={problem} />
                    </small>
                  )}
                </>
              ),
              State: (device) => <State device={device} />,
              Link: ({ link }) => link && <Said text={link} />,
              'Last contact': (device) => <LastContact device={device} />,
              Loss: (device) => <Loss device={device} />,
              Queued: ({ queued }) => (queued > 0 ? <Badge tone="medium">{formatCount(queued)}</Badge> : 0),
              Profile: ({ profile }) => profile && <Said text={profile} />,
              Labels: ({ labels }) => formatLabels(labels),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
