import { covers } from '../../core/devices/labels.ts';
import type { Rollout } from './rollout.ts';
import type { Rollouts } from './rollouts.ts';

/** A rollout that decides nothing any more stays as history while it is recent by both of these counts. */
const KEPT = { ofAnAgent: 20, inAll: 1000 };

/** The rollouts that a new one has made too old to be history, or has overruled when they already were. */
export function outdatedBy(rollouts: Rollouts, latest: Rollout): Rollout[] {
  const lastForgotten = (agent: string): number =>
    Math.max(rollouts.of(agent)[KEPT.ofAnAgent]?.id ?? 0, latest.id - KEPT.inAll);
  const newlyOld = [rollouts.of(latest.record.agent)[KEPT.ofAnAgent], rollouts.get(latest.id - KEPT.inAll)];
  const suspects = new Set([...rollouts.overtakenBy(latest), ...newlyOld.filter((rollout) => rollout !== undefined)]);
  return [...suspects].filter(
    (rollout) => rollout.id <= lastForgotten(rollout.record.agent) && isOverruled(rollouts, rollout),
  );
}

/** Whether later rollouts have overruled it in every respect. */
function isOverruled(rollouts: Rollouts, { id, record, outcomes }: Rollout): boolean {
  const installs = rollouts
    .concerning(record.selector.names[0] ?? '', record.agent)
    .filter((other) => other.id > id && other.isOpen && covers(other.record.selector, record.selector))
    .map((wider) => wider.record.install);
  if (!record.install)
    return (
      installs.includes(null) &&
      [...outcomes.values()].every(({ status }) => status === 'done' || status === 'superseded')
    );
  const isSetAgain = (setting: 'config' | 'pinned'): boolean =>
    record.install?.[setting] === null || installs.some((install) => install?.[setting] !== null);
  return installs.length > 0 && isSetAgain('config') && isSetAgain('pinned');
}
