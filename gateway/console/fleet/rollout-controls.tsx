import type { JSX } from 'preact';
import type { DeviceProgress, Progress } from '../../features/deploy/progress.ts';
import { outOfTouchIn } from '../../features/deploy/waves.ts';
import type { Work } from '../data/use-command.ts';
import type { Confirmation } from '../parts/confirm.tsx';
import { CommandButton } from '../parts/controls.tsx';
import { counted } from '../parts/text.tsx';

interface Props {
  readonly rollout: Progress;
  readonly onDone: () => void;
}

const NAMED = 3;

export const titleOf = ({ agent, app, version }: Pick<Progress, 'agent' | 'app' | 'version'>): string =>
  app === null ? `Remove ${agent}` : `${app} ${version}${agent === app ? '' : ` as ${agent}`}`;

function namesOf(devices: readonly DeviceProgress[]): string {
  const names = devices.slice(0, NAMED).map(({ name }) => name);
  return names.join(', ') + (devices.length > NAMED ? ` and ${devices.length - NAMED} more` : '');
}

export function RolloutControls({ rollout, onDone }: Props): JSX.Element {
  const { id, state, isStalled, wave, counts } = rollout;
  const steer =
    (action: 'pause' | 'resume' | 'abort'): Work =>
    (send) =>
      send('POST', `rollouts/:id/${action}`, { id });
  // The gateway checks that this is still the number of failures.
  const accept: Work = (send) => send('POST', 'rollouts/:id/accept', { id, failures: counts.failed });
  const skip: Work = (send) => send('POST', 'rollouts/:id/skip', { id, wave });
  const button = (label: string, work: Work, confirm?: Confirmation): JSX.Element => (
    <CommandButton confirm={confirm} work={(send) => work(send).finally(onDone)}>
      {label}
    </CommandButton>
  );
  // A failed rollout is not over, since devices that join later would still be sent it.
  const isOver = state === 'complete' || state === 'aborted';
  return (
    <>
      {state === 'halted' && button('Resume', accept, beforeAccepting(rollout))}
      {state === 'running' && isStalled && button('Go on without waiting', skip, beforeSkipping(rollout))}
      {/* Pause and Resume are one button, which keeps the keyboard's focus. */}
      {state === 'running' ? button('Pause', steer('pause')) : state === 'paused' && button('Resume', steer('resume'))}
      {!isOver && button('Abort', steer('abort'), beforeAborting(rollout))}
    </>
  );
}

/** Why a stalled rollout's wave does not pass. */
export function stallOf({ devices }: Progress): string {
  const outOfTouch = outOfTouchIn(devices);
  return outOfTouch.length > 0 ? `${namesOf(outOfTouch)}, out of touch` : 'devices that have gone on to something else';
}

function beforeAccepting(rollout: Progress): Confirmation {
  const { counts, devices, wave, waves } = rollout;
  const failed = devices.filter(({ status }) => status === 'failed');
  const cause = failed[0] ? `It failed on ${namesOf(failed)}: ${failed[0].reason?.replace(/\.$/, '')}. ` : '';
  const pace = wave < waves ? 'wave by wave' : 'all at once';
  return {
    question: `Send ${titleOf(rollout)} on in spite of ${counted(counts.failed, 'failure')}?`,
    consequence: `${cause}It will go to ${counted(counts.held, 'more device')}, ${pace}, and halt again at the next failure.`,
    action: 'Send it on',
  };
}

const beforeSkipping = (rollout: Progress): Confirmation => ({
  question: `Start wave ${rollout.wave + 1} of ${rollout.waves} now?`,
  consequence: `Wave ${rollout.wave} has not shown that ${titleOf(rollout)} works: it is waiting for ${stallOf(rollout)}. More devices will be sent it all the same.`,
  action: 'Start the next wave',
});

const beforeAborting = ({ id }: Progress): Confirmation => ({
  question: `Abort rollout ${id} for good?`,
  consequence: 'It will go to no more devices. Those that it has reached stay as they are.',
  action: 'Abort it',
});
