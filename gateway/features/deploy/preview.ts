import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Bundle } from '../../../runtime/bundle/bundle.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { compareVersions } from '../../../runtime/bundle/version.ts';
import type { Deployer } from './deployer.ts';
import type { Target } from './target.ts';

export interface DevicePreview {
  readonly name: string;
  readonly online: boolean;
  /** The version that it last reported. */
  readonly running: string | null;
  readonly change: 'install' | 'upgrade' | 'rollback' | 'keep' | 'remove' | 'refuse';
  readonly reason: string | null;
  readonly bytes: number;
}

/** What a rollout would do, as far as the gateway can tell without asking the devices. */
export interface Preview {
  readonly devices: readonly DevicePreview[];
  /** How many devices may have it by the end of each wave but the last. */
  readonly waves: readonly number[];
  /** The bundles that a rollback would need orders to leave, newest first. */
  readonly newer: readonly string[];
}

export async function previewInstall(
  deployer: Deployer,
  target: Target,
  agent: string,
  bundle: Bundle,
  isRollback: boolean,
): Promise<DevicePreview> {
  const { reconciler } = deployer;
  try {
    reconciler.checkFor(target, bundle);
    const change = await changeFor(deployer, target, agent, bundle, isRollback);
    const { bytes } = await reconciler.transferFor(target, agent, bundle);
    return { ...basicsOf(target, agent), change, bytes: bytes.length };
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
    return { ...basicsOf(target, agent), change: 'refuse', reason: error.message };
  }
}

export const previewRemoval = (target: Target, agent: string): DevicePreview => ({
  ...basicsOf(target, agent),
  change: target.agents.has(agent) ? 'remove' : 'keep',
});

/** Those that the targets run, or have been sent, and that the bundle could not replace without an order. */
export function newerBundles(
  { rollouts }: Deployer,
  targets: readonly Target[],
  agent: string,
  bundle: Bundle,
): string[] {
  const sentTo = (target: Target) =>
    rollouts.concerning(target.name, agent).filter((rollout) => (rollout.statusOn(target) ?? 'failed') !== 'failed');
  const sent = [...new Set(targets.flatMap(sentTo))].sort((a, b) => b.id - a.id);
  const builds = [
    ...sent.flatMap(({ record }) => record.install ?? []),
    ...targets.flatMap(({ agents }) => agents.get(agent) ?? []),
  ];
  const newer = builds.filter(
    (build) => build.bundle !== bundle.id && compareVersions(build.version, bundle.manifest.version) >= 0,
  );
  return [...new Set(newer.map((build) => build.bundle))];
}

const basicsOf = ({ name, isReachable, agents }: Target, agent: string): Omit<DevicePreview, 'change'> => ({
  name,
  online: isReachable,
  running: agents.get(agent)?.version ?? null,
  reason: null,
  bytes: 0,
});

async function changeFor(
  { bundles, trust }: Deployer,
  { agents }: Target,
  agent: string,
  { id, manifest }: Bundle,
  isRollback: boolean,
): Promise<DevicePreview['change']> {
  const running = agents.get(agent);
  if (!running || running.parked) return 'install';
  if (running.app !== manifest.name) throw new MidgeError('conflict', `"${agent}" runs ${running.app}.`);
  if (running.bundle === id) return 'keep';
  const order = compareVersions(manifest.version, running.version);
  if (order > 0) return 'upgrade';
  // Any version may follow one whose key is revoked.
  const signer = bundles.has(running.bundle) && (await bundles.get(running.bundle)).publisher;
  if (signer && trust.current.revoked.includes(fingerprintOf(signer))) return 'upgrade';
  if (isRollback) return 'rollback';
  throw new MidgeError(
    'conflict',
    order < 0 ? 'it is older. Add --rollback.' : 'other bytes have that version. Raise it.',
  );
}
