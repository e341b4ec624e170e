import type { JSX } from 'preact';
import { formatSize } from '../../../runtime/base/units.ts';
import {
  DEVICE_STATUSES,
  type DeviceProgress,
  type DeviceStatusName,
  describeCounts,
  inReadingOrder,
  type ProgressState,
  type RolloutSummary,
} from '../../features/deploy/progress.ts';
import { useMay } from '../data/identity.ts';
import { linkTo } from '../data/navigation.ts';
import { useQuery } from '../data/use-query.ts';
import { deployCommand } from '../parts/commands.ts';
import { Back, Card, Empty, Loaded, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, Badge, Facts, SafeText, type Tone } from '../parts/text.tsx';
import { RolloutControls, stallOf, titleOf } from './rollout-controls.tsx';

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

const NOT_STEERABLE = 'It is for more devices than your token is, so you can follow it but not pause or abort it.';

export function DeploymentsPage(): JSX.Element {
  const rollouts = useQuery('rollouts', {}, { every: 1000 });
  const mayDeploy = useMay('deploy');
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
              <Empty title="Nothing has been deployed" command={mayDeploy ? deployCommand('sitrep', 'all') : undefined}>
                Its progress will show here, device by device.
              </Empty>
            }
            columns={{
              Deployment: (rollout) => <a href={linkTo('deployments', rollout.id)}>{titleOf(rollout)}</a>,
              Rollout: ({ id }) => id,
              To: ({ to }) => <SafeText text={to} />,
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
  const progress = useQuery('rollouts/:id', { id }, { every: 1000 });
  const mayDeploy = useMay('deploy');
  const { data } = progress;
  return (
    <Page
      title={data ? titleOf(data) : `Deployment ${id}`}
      lead={data && mayDeploy && !data.isSteerable ? NOT_STEERABLE : undefined}
      back={<Back to={linkTo('deployments')}>Deployments</Back>}
      tools={mayDeploy && data?.isSteerable && <RolloutControls key={id} rollout={data} onDone={progress.refresh} />}
    >
      <Loaded query={progress}>
        {(rollout) => (
          <>
            <Card title="Progress" tools={<Badge tone={STATES[rollout.state]}>{rollout.state}</Badge>}>
              <Bar rollout={rollout} />
              <Facts
                facts={[
                  ['Rollout', rollout.id],
                  ['To', <SafeText text={rollout.to} />],
                  ['Wave', rollout.waves > 1 && `${rollout.wave} of ${rollout.waves}`],
                  ['Waiting for', rollout.isStalled && stallOf(rollout)],
                  ['Paused because', rollout.pausedBecause],
                  ['Started', <Ago time={rollout.startedAt} />],
                  ['By', rollout.by],
                ]}
              />
            </Card>
            <Table<DeviceProgress>
              rows={inReadingOrder(rollout)}
              keyOf={({ name }) => name}
              empty={
                <Empty title="No device is selected yet">
                  One that joins later, or is given the label, gets it then.
                </Empty>
              }
              columns={{
                Device: ({ name }) => name,
                ...(rollout.waves > 1 && { Wave: ({ wave }) => (wave === 1 ? 'canary' : wave) }),
                Status: ({ status }) => <Badge tone={STATUSES[status]}>{status}</Badge>,
                Sent: ({ bytes }) => bytes > 0 && formatSize(bytes),
                Reason: ({ status, reason }) =>
                  status === 'silent'
                    ? 'It has not said how its probation ended.'
                    : reason && <SafeText text={reason} />,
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
