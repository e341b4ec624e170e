import type { JSX } from 'preact';
import { formatSize } from '../../../runtime/units.ts';
import {
  DEVICE_STATUSES,
  type DeviceStatusName,
  describeCounts,
  type Progress,
  type ProgressState,
  type RolloutSummary,
} from '../../deploying/progress.ts';
import { call } from '../data/api.ts';
import { useMay } from '../data/holder.ts';
import { linkTo } from '../data/place.ts';
import { useQuery } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Back, Card, Empty, Loaded, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, Badge, capitalised, Facts, Said, type Tone } from '../parts/text.tsx';

const STATES: Record<ProgressState, Tone> = {
  failed: 'bad',
  running: 'busy',
  complete: 'good',
  paused: 'medium',
  halted: 'bad',
  aborted: 'quiet',
};

const STATUSES: Record<DeviceStatusName, Tone> = {
  ...{ done: 'good', probation: 'busy', silent: 'bad', sending: 'busy', offline: 'medium' },
  ...{ held: 'quiet', superseded: 'quiet', failed: 'bad' },
} as const;

const CONTROLS: Record<ProgressState, readonly string[]> = {
  failed: [],
  running: ['pause', 'abort'],
  paused: ['resume', 'abort'],
  halted: ['resume', 'abort'],
  complete: [],
  aborted: [],
};

const titleOf = ({ agent, app, version }: RolloutSummary): string =>
  app === null ? `Remove ${agent}` : `${app} ${version}${agent === app ? '' : ` as ${agent}`}`;

export function DeploymentsPage(): JSX.Element {
  const rollouts = useQuery<RolloutSummary[]>('rollouts', {}, { every: 1000 });
  return (
    <Page
      title="Deployments"
      lead="Each bundle is signed where its key is, so a deployment starts from the command line."
    >
      <Loaded query={rollouts}>
        {(all) => (
          <Table
            rows={all.toReversed()}
            keyOf={({ id }) => id}
            empty={
              <Empty title="Nothing has been deployed" command="midge deploy firmware-bundles/sitrep --to all">
                Its progress will show here, device by device.
              </Empty>
            }
            columns={{
              Deployment: (rollout) => <a href={linkTo('deployments', rollout.id)}>{titleOf(rollout)}</a>,
              To: ({ to }) => <Said text={to} />,
              State: ({ state }) => <Badge tone={STATES[state]}>{state}</Badge>,
              Progress: (rollout) => <Bar rollout={rollout} />,
              Started: ({ startedAt }) => <Ago time={startedAt} />,
              By: ({ by }) => by,
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

export function DeploymentPage({ id }: { readonly id: string }): JSX.Element {
  const progress = useQuery<Progress>(`rollouts/${id}`, {}, { every: 1000 });
  const mayDeploy = useMay('deploy');
  const { data } = progress;
  async function control(action: string): Promise<void> {
    if (action === 'abort' && !confirm('Abort it for good? Devices that have it keep it.')) return;
    await call('POST', `rollouts/${id}/${action}`).finally(progress.refresh);
  }
  return (
    <Page
      title={data ? titleOf(data) : `Deployment ${id}`}
      back={<Back to={linkTo('deployments')}>Deployments</Back>}
      tools={
        data &&
        mayDeploy &&
        CONTROLS[data.state].map((action, place) => (
          <CommandButton key={place} work={() => control(action)}>
            {capitalised(action)}
          </CommandButton>
        ))
      }
    >
      <Loaded query={progress}>
        {(rollout) => (
          <>
            <Card title="Progress" tools={<Badge tone={STATES[rollout.state]}>{rollout.state}</Badge>}>
              <Bar rollout={rollout} />
              <Facts
                facts={[
                  ['Rollout', rollout.id],
                  ['To', <Said text={rollout.to} />],
                  ['Wave', rollout.waves > 1 && `${rollout.wave} of ${rollout.waves}`],
                  ['Started', <Ago time={rollout.startedAt} />],
                  ['By', rollout.by],
                ]}
              />
            </Card>
            <Table
              rows={rollout.devices.toSorted(
                (a, b) => DEVICE_STATUSES.indexOf(b.status) - DEVICE_STATUSES.indexOf(a.status),
              )}
              keyOf={({ name }) => name}
              empty={
                <Empty title="No device is selected yet">
                  One that joins later, or is given the label, gets it then.
                </Empty>
              }
              columns={{
                Device: ({ name }) => name,
                Status: ({ status }) => <Badge tone={STATUSES[status]}>{status}</Badge>,
                Sent: ({ bytes }) => bytes > 0 && formatSize(bytes),
                Reason: ({ reason }) => reason && <Said text={reason} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Bar({ rollout: { counts } }: { readonly rollout: RolloutSummary }): JSX.Element {
  return (
    <div class="progress">
      <div>
        {DEVICE_STATUSES.filter((status) => counts[status] > 0).map((status) => (
          <span key={status} class={STATUSES[status]} style={{ flexGrow: counts[status] }} />
        ))}
      </div>
      <small>{describeCounts(counts)}</small>
    </div>
  );
}
