import { compareVersions } from '../../../runtime/bundle/version.ts';
import type { ValueObject } from '../../../runtime/encoding/value.ts';
import { tellsOfLostBundle } from '../../../runtime/host/deployment.ts';
import { selects } from '../../core/devices/labels.ts';
import type { Install, Rollout } from './rollout.ts';
import { configMarkIn, rolloutIdIn, tagOf } from './tags.ts';
import type { Target } from './target.ts';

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
 * @param all the agent's rollouts that concern the node, newest first
 */
export function nextStep(all: readonly Rollout[], target: Target, agent: string): Step | undefined {
  const outdated = all.findIndex((rollout) => rollout.isOutdatedOn(target));
  const history = outdated < 0 ? all : all.slice(0, outdated);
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
  const installer = history.find(({ id }) => id === runningId);
  if (!rollout) {
    const isStray = installer && !history.some(({ record }) => record.install && selects(record.selector, target));
    // It came by a label that the device has lost. Its state is not thrown away for that.
    return isStray ? { action: 'park', rollout: installer } : undefined;
  }
  const install = rollout.record.install as Install;
  // The device has had a later rollout than this gateway knows of, so the gateway must be a restored backup.
  const isAhead = running && runningId > rollout.id && !installer && rollout.statusOn(target) === 'done';
  if (isAhead && compareVersions(install.version, running.version) <= 0) return undefined;

  const configured = installs.find(({ configMark }) => configMark);
  const runningMark = configMarkIn(running?.tag ?? '');
  // A config from a rollout that was lost in a restore lasts, like any other, until a later one replaces it.
  const lostMark = history.some(({ configMark }) => configMark === runningMark) ? '' : runningMark;
  const configMark = configured?.configMark ?? lostMark;
  const pinned = installs.map(({ record }) => record.install?.pinned).find((setting) => setting !== null) ?? undefined;
  const tag = tagOf(rollout.id, pinned === true, configMark);
  if (running?.tag === tag && running.bundle === install.bundle && !tellsOfLostBundle(running.problem))
    return undefined;
  const hasConfig = runningMark === configMark;
  const config = hasConfig ? undefined : (configured?.record.install?.config ?? {});
  return { action: 'install', rollout, install, tag, config, pinned };
}

function isRemovalOwed(rollout: Rollout, target: Target, runningId: number | undefined): boolean {
  const status = rollout.record.install ? undefined : rollout.statusOn(target);
  if (status === 'due' || status === 'sending') return true;
  // A device that was restored from a backup has it again.
  return status === 'done' && runningId !== undefined && runningId > 0 && runningId < rollout.id;
}
