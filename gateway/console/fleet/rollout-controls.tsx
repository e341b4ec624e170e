import type { JSX } from 'preact';
import type { DeviceProgress, Progress } from '../../features/deploy/progress.ts';
import { outOfTouchIn } from '../../features/deploy/waves.ts';
import type { Work } from '../data/use-command.ts';
import type { Confirmation } from '../parts/confirm.tsx';
import { CommandButton } from '../parts/controls.tsx';
import { counted } from '../parts/text.tsx';

interface Control {
  readonly label: string;
  readonly work: Work;
  readonly confirm?: Confirmation;
}

const NAMED = 3;

export const titleOf = ({ agent, app, version }: Pick<Progress, 'agent' | 'app' | 'version'>): string =>
  app === null ? `Remove ${agent}` : `${app} ${version}${agent === app ? '' : ` as ${agent}`}`;

function namesOf(devices: readonly DeviceProgress[]): string {
  const names = devices.slice(0, NAMED).map(({ name }) => name);
  return names.join(', ') + (devices.length > NAMED ? ` and ${devices.length - NAMED} more` : '');
}

export function RolloutControls({
  rollout,
  onDone,
}: {
  readonly rollout: Progress;
  readonly onDone: () => void;
}): JSX.Element {
  return (
    <>
      {controlsFor(rollout).map(({ label, work, confirm }) => (
        <CommandButton
          // Pause and Resume are one button, which keeps the keyboard's focus.
          key={confirm?.action ?? 'toggle'}
          confirm={confirm}
          work={(send) => work(send).finally(onDone)}
        >
          {label}
        </CommandButton>
      ))}
    </>
  );
}

const steer =
  ({ id }: Progress, action: 'pause' | 'resume' | 'abort'): Work =>
  (send) =>
    send('POST', `rollouts/:id/${action}`, { id });

function controlsFor(rollout: Progress): Control[] {
  const { state } = rollout;
  if (state === 'halted') return [accepting(rollout), aborting(rollout)];
  if (state === 'paused') return [{ label: 'Resume', work: steer(rollout, 'resume') }, aborting(rollout)];
  // A failed rollout can be aborted, since devices that join later would still be sent it.
  if (state === 'failed') return [aborting(rollout)];
  if (state !== 'running') return [];
  return [
    ...(rollout.isStalled ? [skipping(rollout)] : []),
    { label: 'Pause', work: steer(rollout, 'pause') },
    aborting(rollout),
  ];
}

function accepting(rollout: Progress): Control {
  const { counts, devices, wave, waves } = rollout;
  const failed = devices.filter(({ status }) => status === 'failed');
  const cause = failed[0] ? `It failed on ${namesOf(failed)}: ${failed[0].reason?.replace(/\.$/, '')}. ` : '';
  const pace = wave < waves ? 'wave by wave' : 'all at once';
  return {
    label: 'Resume',
    // The gateway checks that this is still the number of failures.
    work: (send) => send('POST', 'rollouts/:id/accept', { id: rollout.id, failures: counts.failed }),
    confirm: {
      question: `Send ${titleOf(rollout)} on in spite of ${counted(counts.failed, 'failure')}?`,
      consequence: `${cause}It will go to ${counted(counts.held, 'more device')}, ${pace}, and halt again at the next failure.`,
      action: 'Send it on',
    },
  };
}

/** Why a stalled rollout's wave does not pass. */
export function stallOf({ devices }: Progress): string {
  const outOfTouch = outOfTouchIn(devices);
  return outOfTouch.length > 0 ? `${namesOf(outOfTouch)}, out of touch` : 'devices that have gone on to something else';
}

const skipping = (rollout: Progress): Control => ({
  label: 'Go on without waiting',
  work: (send) => send('POST', 'rollouts/:id/skip', { id: rollout.id, wave: rollout.wave }),
  confirm: {
    question: `Start wave ${rollout.wave + 1} of ${rollout.waves} now?`,
    consequence: `Wave ${rollout.wave} has not shown that ${titleOf(rollout)} works: it is waiting for ${stallOf(rollout)}. More devices will be sent it all the same.`,
    action: 'Start the next wave',
  },
});

const aborting = (rollout: Progress): Control => ({
  label: 'Abort',
  work: steer(rollout, 'abort'),
  confirm: {
    question: `Abort rollout ${rollout.id} for good?`,
    consequence: 'It will go to no more devices. Those that it has reached stay as they are.',
    action: 'Abort it',
  },
});
