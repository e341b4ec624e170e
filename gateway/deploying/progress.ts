import { selects } from '../labels.ts';
import type { Outcome, Rollout, RolloutState } from './rollout.ts';
import type { Rollouts } from './rollouts.ts';
import type { Target } from './target.ts';

/**
 * `offline` devices get it when they next connect. `held` ones wait for a later wave, or for the rollout to go on.
 * `superseded` ones have gone on to a later rollout.
 */
export const DEVICE_STATUSES = ['done', 'probation', 'sending', 'offline', 'held', 'superseded', 'failed'] as const;
export type DeviceStatusName = (typeof DEVICE_STATUSES)[number];

export type DeviceProgress = Omit<Outcome, 'status'> & { readonly name: string; readonly status: DeviceStatusName };
export type Counts = Readonly<Record<DeviceStatusName, number>>;

export interface RolloutSummary {
  readonly id: number;
  readonly agent: string;
  /** All three are null for a removal. */
  readonly app: string | null;
  readonly version: string | null;
  readonly probation: number | null;
  readonly to: string;
  readonly by: string;
  readonly startedAt: string;
  readonly state: RolloutState;
  /** Counted from 1, the canary being the first. */
  readonly wave: number;
  readonly waves: number;
  readonly total: number;
  readonly counts: Counts;
  readonly revision: number;
}

export type Progress = RolloutSummary & { readonly devices: readonly DeviceProgress[] };

export function progressOf(rollout: Rollout, rollouts: Rollouts, targets: Iterable<Target>): Progress {
  const { id, agent, install, selector, to, by, startedAt, state, wave, waves } = rollout.record;
  const devices: DeviceProgress[] = [];
  const counts = Object.fromEntries(DEVICE_STATUSES.map((status) => [status, 0])) as Record<DeviceStatusName, number>;
  for (const target of targets) {
    const outcome = rollout.outcomes.get(target.name);
    if (!(install ? selects(selector, target) : outcome)) continue;
    const status = statusOf(rollout, rollouts, target);
    counts[status]++;
    devices.push({ name: target.name, status, reason: outcome?.reason ?? null, bytes: outcome?.bytes ?? 0 });
  }
  const isSettled = counts.done + counts.failed + counts.superseded === devices.length;
  return {
    id,
    agent,
    app: install?.app ?? null,
    version: install?.version ?? null,
    probation: install?.probation ?? null,
    to,
    by,
    startedAt: new Date(startedAt).toISOString(),
    state: state === 'running' && isSettled ? 'complete' : state,
    wave: wave + 1,
    waves: waves.length + 1,
    total: devices.length,
    counts,
    revision: rollout.revision,
    devices,
  };
}

function statusOf(rollout: Rollout, rollouts: Rollouts, target: Target): DeviceStatusName {
  const status = rollout.statusOn(target);
  if (status === 'done' || status === 'failed') return status;
  const isOverruledBy = (other: Rollout): boolean =>
    other.statusOn(target) ? other.statusOn(target) !== 'failed' : other.isOpen && other.includes(target);
  const { id, agent, install } = rollout.record;
  if (install && rollouts.concerning(target.name, agent).some((other) => other.id > id && isOverruledBy(other)))
    return 'superseded';
  if (status === 'probation') return status;
  if (!rollout.includes(target)) return 'held';
  return target.isReachable ? 'sending' : 'offline';
}

export function describeCounts(counts: Counts): string {
  const parts = DEVICE_STATUSES.filter((status) => counts[status] > 0).map(
    (status) => `${counts[status]} ${status === 'probation' ? 'on probation' : status}`,
  );
  return parts.join(', ') || 'no devices';
}
