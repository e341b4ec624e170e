import { compareVersions } from '../../runtime/bundle/version.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import { selects } from '../labels.ts';
import type { Install, Rollout } from './rollout.ts';
import type { Target } from './target.ts';

/**
 * A tag is the id of the rollout that put an agent in place and, after a dot, that of the one whose config it has.
 * Devices report it back, so the gateway need remember nothing to see whether they run what they should.
 */
export const rolloutIdIn = (tag: string): number => Number.parseInt(tag, 10) || 0;
export const rolloutIdsIn = (tag: string): number[] => tag.split('.').map(rolloutIdIn);
const configIdIn = (tag: string): string => tag.split('.')[1] ?? '';

export interface InstallStep {
  readonly action: 'install';
  readonly rollout: Rollout;
  readonly install: Install;
  readonly tag: string;
  /** Each is left out if the device has it already. */
  readonly config: ValueObject | undefined;
  readonly pinned: boolean | undefined;
}

export type Step = InstallStep | { readonly action: 'remove' | 'park'; readonly rollout: Rollout };

/**
 * What a node must do about one agent to run what it should.
 * @param history the agent's rollouts, newest first
 */
export function nextStep(history: readonly Rollout[], target: Target, agent: string): Step | undefined {
  const running = target.agents.get(agent);
  const runningId = rolloutIdIn(running?.tag ?? '');
  const included = history.filter((rollout) => rollout.includes(target));

  // Even if an install has followed: whoever removes an agent and deploys it again expects a fresh one.
  const removal = included.find((rollout) => isRemovalOwed(rollout, target, running && runningId));
  if (removal) return { action: 'remove', rollout: removal };

  const end = included.findIndex(({ record }) => !record.install);
  const installs = included
    .slice(0, end < 0 ? undefined : end)
    .filter((rollout) => rollout.statusOn(target) !== 'failed');
  const [rollout] = installs;
  const placer = history.find(({ id }) => id === runningId);
  if (!rollout) {
    const isStray = placer && !history.some(({ record }) => record.install && selects(record.selector, target));
    // It came by a label that the device has lost. Its state is not thrown away for that.
    return isStray ? { action: 'park', rollout: placer } : undefined;
  }
  const install = rollout.record.install as Install;
  // The device has heard from a later gateway than this one, which must be a backup. Only a newer version is news.
  const isAhead = running && runningId > rollout.id && !placer;
  if (isAhead && compareVersions(install.version, running.version) <= 0) return undefined;

  const configured = installs.find(({ record }) => record.install?.config);
  const tag = configured ? `${rollout.id}.${configured.id}` : `${rollout.id}`;
  if (running?.tag === tag && running.bundle === install.bundle) return undefined;
  const hasConfig = running?.tag ? configIdIn(running.tag) === configIdIn(tag) : !configured;
  const config = hasConfig ? undefined : (configured?.record.install?.config ?? {});
  const pinned = installs.map(({ record }) => record.install?.pinned).find((setting) => setting !== null) ?? undefined;
  return { action: 'install', rollout, install, tag, config, pinned };
}

function isRemovalOwed(rollout: Rollout, target: Target, runningId: number | undefined): boolean {
  const status = rollout.record.install ? undefined : rollout.statusOn(target);
  if (status === 'due' || status === 'sending') return true;
  // A device that was restored from a backup has it again.
  return status === 'done' && runningId !== undefined && runningId > 0 && runningId < rollout.id;
}
