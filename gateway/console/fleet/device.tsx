import type { JSX } from 'preact';
import { nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { formatLabels } from '../../../runtime/node/caller.ts';
import type { Delivery } from '../../../runtime/node/deliveries.ts';
import { formatSize } from '../../../runtime/units.ts';
import type { DeviceStatus } from '../../device-status.ts';
import { linkTo, linkToList } from '../data/place.ts';
import { useQuery } from '../data/use-query.ts';
import { Problem } from '../parts/controls.tsx';
import { Back, Card, Loaded, Page } from '../parts/page.tsx';
import { Ago, counted, Facts, Said } from '../parts/text.tsx';
import { AgentTable } from './agents.tsx';
import { LastContact, Loss, State } from './devices.tsx';
import { useListing } from './listing.ts';
import { LiveValues } from './live-values.tsx';

const LISTED_MESSAGES = 5;

export function DevicePage({ name }: { readonly name: string }): JSX.Element {
  const listing = useListing(name);
  return (
    <Page
      title={name}
      back={<Back to={linkToList('devices')}>Devices</Back>}
      tools={
        <>
          <a class="button" href={linkTo('reports', undefined, { device: name })}>
            Reports
          </a>
          <a class="button" href={linkTo('telemetry', name)}>
            Telemetry
          </a>
          <a class="button" href={linkTo('trace', undefined, { text: `@${name}` })}>
            Messages
          </a>
        </>
      }
    >
      <Loaded query={listing}>
        {({ devices: [device] }) =>
          device && (
            <>
              <Problem text={device.problem} />
              <div class="cards">
                <Link device={device} />
                <Queue device={device} />
              </div>
              <LiveValues node={name} isOnline={device.state === 'online'} />
              <AgentTable nodes={[device]} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Link({ device }: { readonly device: DeviceStatus }): JSX.Element {
  const { link, profile, release, sentBytes, receivedBytes, dropped, labels } = device;
  return (
    <Card title="Link" tools={<State device={device} />}>
      <Facts
        facts={[
          ['Over', link && <Said text={link} />],
          ['Last contact', <LastContact device={device} />],
          ['Loss', device.state !== 'invited' && <Loss device={device} />],
          ['Traffic', `${formatSize(sentBytes)} to it, ${formatSize(receivedBytes)} from it`],
          ['Dropped', dropped > 0 && counted(dropped, 'packet')],
          ['Runs', profile && <Said text={`Midge ${release} as a ${profile}`} />],
          ['Labels', formatLabels(labels)],
        ]}
      />
    </Card>
  );
}

/** The gateway lists those that it sent itself, such as commands and replies. What it only passes on is just counted. */
function Queue({ device: { name, queued } }: { readonly device: DeviceStatus }): JSX.Element {
  const { data = [] } = useQuery<Delivery[]>(queued > 0 ? 'outbox' : undefined, {}, { revision: queued });
  const waiting = data.filter(({ to, status }) => status === 'at-gateway' && nodeOf(to) === name);
  return (
    <Card title="Queue">
      <p class="figure">{counted(queued, 'message')}</p>
      <p class="muted">
        {queued > 0 ? 'Kept at the gateway until the device confirms.' : 'Nothing is waiting for it at the gateway.'}
      </p>
      {waiting.slice(0, LISTED_MESSAGES).map(({ id, from, to, subject, sentAt }) => (
        <p key={`${id} ${from} ${to}`}>
          <Said text={`${subject} for ${nameOf(to)}`} />, sent <Ago time={sentAt} />
        </p>
      ))}
    </Card>
  );
}
