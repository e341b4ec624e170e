import { compareVersions } from '../../../runtime/bundle/version.ts';
import { type ValueObject, withoutUndefined } from '../../../runtime/encoding/value.ts';
import { DEFAULT_PROBATION, tellsOfLostBundle } from '../../../runtime/host/deployment.ts';
import { selects } from '../../core/devices/labels.ts';
import type { Install, Rollout } from './rollout.ts';
import { readTag, tagOf } from './tags.ts';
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
  const { rollout: runningId, configMark: runningMark } = readTag(running?.tag);
  const included = history.filter((rollout) => rollout.includes(target));

  // A device that was restored from a backup may run a removed agent again.
  const isUndone = (rollout: Rollout): boolean =>
    !rollout.record.install && rollout.statusOn(target) === 'done' && runningId > 0 && runningId < rollout.id;
  // A removal goes first even if an install has followed it, so that the new agent starts with fresh state.
  const removal = included.find((rollout) => rollout.owesRemovalTo(target) || isUndone(rollout));
  if (removal) return { action: 'remove', rollout: removal };

  const end = included.findIndex(({ record }) => !record.install);
  const installs = included
    .slice(0, end < 0 ? undefined : end)
    .filter((rollout) => rollout.statusOn(target) !== 'failed');
  const [rollout] = installs;
  const installer = history.find(({ id }) => id === runningId);
  if (!rollout) {
    const isStray = installer && !history.some(({ record }) => record.install && selects(record.selector, target));
    // The device has lost the label that selected it. Parking keeps the agent's state.
    return isStray ? { action: 'park', rollout: installer } : undefined;
  }
  const install = rollout.record.install as Install;
  // The device has had a later rollout than this gateway knows of, so the gateway must be a restored backup.
  const isAhead = running && runningId > rollout.id && !installer && rollout.statusOn(target) === 'done';
  if (isAhead && compareVersions(install.version, running.version) <= 0) return undefined;

  const configured = installs.find(({ configMark }) => configMark);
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

/** The arguments of an install order besides its bundle. Defaults are left out, to save bytes. */
export function installArgsOf({ rollout, install, config, pinned }: InstallStep, target: Target): ValueObject {
  const { agent } = rollout.record;
  const running = target.agents.get(agent);
  return withoutUndefined({
    name: agent === install.app ? undefined : agent,
    config,
    pinned: target.host ? undefined : pinned,
    probation: install.probation === DEFAULT_PROBATION ? undefined : install.probation,
    swapOut: (!target.host && install.swapOut) || undefined,
    rollback: install.rollbacks.find(({ from }) => from === running?.bundle || !running)?.order,
  });
}
