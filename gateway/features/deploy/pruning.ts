import { covers } from '../../core/devices/labels.ts';
import type { Deployer } from './deployer.ts';
import type { Rollout } from './rollout.ts';
import type { Rollouts } from './rollouts.ts';
import { readTag } from './tags.ts';

/** An overruled rollout is kept as history while it is among the latest by both of these counts. */
const KEPT = { ofAnAgent: 20, inAll: 1000 };

/** Erases the rollouts that a new one has made obsolete and that no node runs, and the bundles that only they used. */
export function prune({ rollouts, bundles, locator }: Deployer, latest: Rollout): void {
  const isRunSomewhere = (rollout: Rollout): boolean =>
    locator.viewsFor(rollout).some(({ agents }) => {
      const tag = readTag(agents.get(rollout.record.agent)?.tag);
      return tag.rollout === rollout.id || tag.configRollout === rollout.id;
    });
  const erased = outdatedBy(rollouts, latest).filter((rollout) => !isRunSomewhere(rollout));
  if (erased.length === 0) return;
  for (const rollout of erased) rollouts.erase(rollout);
  const needed = new Set(rollouts.bundleIds);
  for (const { record } of erased)
    if (record.install && !needed.has(record.install.bundle)) bundles.drop(record.install.bundle);
}

/** Those that are both old and overruled. Only the ones that the new rollout could have made so are looked at. */
function outdatedBy(rollouts: Rollouts, latest: Rollout): Rollout[] {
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
