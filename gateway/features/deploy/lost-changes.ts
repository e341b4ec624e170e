import { tellsOfLostBundle } from '../../../runtime/host/deployment.ts';
import { covers, selects } from '../../core/devices/labels.ts';
import type { AgentLocator } from './agent-locator.ts';
import { nextStep } from './next-step.ts';
import type { Knowledge } from './resync.ts';
import type { Rollout } from './rollout.ts';
import type { Rollouts } from './rollouts.ts';
import { readTag } from './tags.ts';
import type { Target } from './target.ts';

/**
 * Keeps the changes that were made to a device after a backup, though the gateway has lost their rollouts.
 * @returns the rollouts that would still give other devices what this one no longer has
 */
export function adoptLostChanges(
  rollouts: Rollouts,
  locator: AgentLocator,
  device: Target,
  { lastRollout, tags }: Knowledge,
): Rollout[] {
  const before = new Map(tags);
  return [...new Set([...before.keys(), ...device.agents.keys()])].flatMap((name) => {
    const [home, agent] = locator.homeOf(device, name);
    if (!home) return [];
    const view = locator.viewOf(home, agent);
    const history = rollouts.concerning(home.name, agent).filter(({ id }) => id <= lastRollout);
    noteSetback(history, view, agent);
    const hasChanged = before.get(name) !== device.agents.get(name)?.tag;
    return hasChanged && !isAsPlanned(history, view, agent) ? supersede(history, view) : [];
  });
}

/** A rollout may have reached the device, and failed there, after the backup. */
function noteSetback(history: readonly Rollout[], { name, agents }: Target, agent: string): void {
  const setback = agents.get(agent)?.setback;
  if (!setback) return;
  const failed = history.find((rollout) => rollout.hasCaused(setback));
  failed?.note(name, 'failed', { reason: setback.reason });
}

function isAsPlanned(history: readonly Rollout[], view: Target, agent: string): boolean {
  const running = view.agents.get(agent);
  const step = nextStep(history, view, agent);
  if (!running) return step?.action !== 'install';
  const installer = history.find(({ id }) => id === readTag(running.tag).rollout);
  const isRepair = step?.rollout === installer && tellsOfLostBundle(running.problem);
  return installer !== undefined && (!step || step.rollout.id > installer.id || isRepair);
}

function supersede(history: readonly Rollout[], view: Target): Rollout[] {
  const selecting = history.filter(({ record }) => selects(record.selector, view));
  for (const rollout of history) {
    const status = rollout.statusOn(view);
    if (status ? status !== 'failed' : rollout.record.install && selecting.includes(rollout))
      rollout.note(view.name, 'superseded');
  }
  const superseded = selecting.filter((rollout) => rollout.statusOn(view) === 'superseded');
  const decidesAnywhere = ({ id, record }: Rollout): boolean =>
    !superseded.some((later) => later.id > id && covers(later.record.selector, record.selector));
  // Only the first superseded device pauses a rollout, since the operator may have resumed it after that.
  return superseded.filter((one) => one.record.install && one.isLive && one.superseded === 1 && decidesAnywhere(one));
}
