import type { JSX } from 'preact';
import { formatSize } from '../../../runtime/base/units.ts';
import type { DeviceStatus } from '../../core/devices/device-status.ts';
import { linkTo, linkToList } from '../data/navigation.ts';
import { LinkButton, Problem } from '../parts/controls.tsx';
import { Back, Card, Loaded, Page } from '../parts/page.tsx';
import { counted, Facts, SafeText } from '../parts/text.tsx';
import { AgentTable } from './agents.tsx';
import { LastContact, Loss, labelsOf, State } from './devices.tsx';
import { useListing } from './listing.ts';
import { LiveValues } from './live-values.tsx';
import { Queue } from './queue.tsx';

export function DevicePage({ name }: { readonly name: string }): JSX.Element {
  const listing = useListing(name);
  return (
    <Page
      title={name}
      back={<Back to={linkToList('devices')}>Devices</Back>}
      tools={
        <>
          <LinkButton to={linkTo('reports', undefined, { device: name })}>Reports</LinkButton>
          <LinkButton to={linkTo('telemetry', name)}>Telemetry</LinkButton>
          <LinkButton to={linkTo('trace', undefined, { text: `@${name}` })}>Messages</LinkButton>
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
                <LiveValues node={name} isOnline={device.state === 'online'} />
              </div>
              <Queue device={device} onChange={listing.refresh} />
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
          ['Over', link && <SafeText text={link} />],
          ['Last contact', <LastContact device={device} />],
          ['Loss', device.state !== 'invited' && <Loss device={device} />],
          ['Traffic', `${formatSize(sentBytes)} to it, ${formatSize(receivedBytes)} from it`],
          ['Dropped', dropped > 0 && counted(dropped, 'packet')],
          ['Runs', profile && <SafeText text={`Midge ${release} as a ${profile}`} />],
          ['Labels', labelsOf(labels)],
        ]}
      />
    </Card>
  );
}
