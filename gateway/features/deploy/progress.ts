import { compareNames } from '../../../runtime/base/compare-names.ts';
import { selects } from '../../core/devices/labels.ts';
import type { AgentLocator } from './agent-locator.ts';
import type { Outcome, Rollout, RolloutState } from './rollout.ts';
import type { Rollouts } from './rollouts.ts';
import type { Target } from './target.ts';
import { isStalled } from './waves.ts';

/**
 * `silent` devices were on probation, and have not said how it ended.
 * `offline` devices get it when they next connect. `held` ones wait for a later wave, or for the rollout to go on.
 * `superseded` ones have had a later change: a rollout, or one that the gateway lost in a restore.
 */
export const DEVICE_STATUSES = [
  'done',
  'probation',
  'silent',
  'sending',
  'offline',
  'held',
  'superseded',
  'failed',
] as const;
export type DeviceStatusName = (typeof DEVICE_STATUSES)[number];

export interface DeviceProgress extends Pick<Outcome, 'reason' | 'bytes'> {
  readonly name: string;
  readonly status: DeviceStatusName;
  /** The wave that reached it, the canary being the first. Null if none has. */
  readonly wave: number | null;
}

/** One that has `failed` has nothing left to do, and has succeeded on no device. */
export type ProgressState = RolloutState | 'failed';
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
  readonly state: ProgressState;
  /** Why it is paused, if the gateway did that by itself. */
  readonly pausedBecause: string | null;
  /** Counted from 1, the canary being the first. */
  readonly wave: number;
  readonly waves: number;
  /** The present wave may never pass: its devices are out of touch, or are no longer this rollout's. */
  readonly isStalled: boolean;
  readonly total: number;
  readonly counts: Counts;
  readonly revision: number;
}

export type Progress = RolloutSummary & { readonly devices: readonly DeviceProgress[] };

/** How long after its probation should have ended a device may take to say so. */
const REPORTING_TIME = 15_000;

export function progressOf(
  rollout: Rollout,
  { rollouts, locator }: { readonly rollouts: Rollouts; readonly locator: AgentLocator },
  targets: Iterable<Target>,
  now: number,
): Progress {
  const { id, agent, install, selector, to, by, startedAt, state, wave, waves } = rollout.record;
  const devices: DeviceProgress[] = [];
  const counts = Object.fromEntries(DEVICE_STATUSES.map((status) => [status, 0])) as Record<DeviceStatusName, number>;
  let places = rollout.placesInWave;
  for (const target of targets) {
    const outcome = rollout.outcomes.get(target.name);
    if (!(install ? selects(selector, target) : outcome)) continue;
    const unlessHeld = statusOf(rollout, rollouts, target, now);
    const isNext = unlessHeld === 'sending' && !outcome;
    const hold = isNext ? locator.holdOn(target, rollout) : undefined;
    // More devices may be eligible for a wave than it has places left. The surplus counts as held.
    const status = isNext && (hold || places-- <= 0) ? 'held' : unlessHeld;
    counts[status]++;
    const { reason = hold ?? null, bytes = 0 } = outcome ?? {};
    const reachedIn = outcome && outcome.status !== 'superseded' ? (outcome.wave ?? wave + 1) : null;
    devices.push({ name: target.name, status, reason, bytes, wave: reachedIn });
  }
  return {
    id,
    agent,
    app: install?.app ?? null,
    version: install?.version ?? null,
    probation: install?.probation ?? null,
    to,
    by,
    startedAt: new Date(startedAt).toISOString(),
    state: stateOf(state, counts, devices.length),
    pausedBecause: (state === 'paused' && rollout.record.pausedBecause) || null,
    wave: wave + 1,
    waves: waves.length + 1,
    isStalled: isStalled(rollout, devices),
    total: devices.length,
    counts,
    revision: rollout.revision,
    devices,
  };
}

export const withoutDevices = <Whole extends Progress>({ devices: _, ...summary }: Whole): Omit<Whole, 'devices'> =>
  summary;

/** Whether every device has reached a final status. */
export const isSettled = ({ counts, total }: Pick<RolloutSummary, 'counts' | 'total'>): boolean =>
  counts.done + counts.failed + counts.superseded === total;

function stateOf(stored: RolloutState, counts: Counts, total: number): ProgressState {
  if (stored !== 'running' && stored !== 'complete') return stored;
  const hasOnlyFailed = counts.failed > 0 && counts.done === 0;
  if (isSettled({ counts, total })) return hasOnlyFailed ? 'failed' : 'complete';
  return hasOnlyFailed ? 'running' : stored;
}

export const isFinished = ({ state }: Pick<RolloutSummary, 'state'>): boolean =>
  state === 'complete' || state === 'failed';

/** Canaries first, then those that most need attention. */
export function inReadingOrder({ devices, waves }: Progress): DeviceProgress[] {
  const order: readonly DeviceStatusName[] = ['failed', 'silent', 'offline', 'sending', 'probation', 'done', 'held'];
  const rankOf = ({ status }: DeviceProgress): number =>
    order.includes(status) ? order.indexOf(status) : order.length;
  const isCanary = ({ wave }: DeviceProgress): number => Number(waves > 1 && wave === 1);
  return devices.toSorted((a, b) => isCanary(b) - isCanary(a) || rankOf(a) - rankOf(b) || compareNames(a.name, b.name));
}

/** A session can outlive its device by minutes, so a probation that is overdue counts too. */
function isSilent({ record }: Rollout, target: Target, now: number): boolean {
  const { lastContact = now } = target.host ?? target;
  const isOverdue = now - lastContact > (record.install?.probation ?? 0) + REPORTING_TIME;
  const isStopped = target.agents.get(record.agent)?.phase === 'stopped';
  return !(target.host ?? target).isReachable || (isOverdue && !isStopped);
}

function statusOf(rollout: Rollout, rollouts: Rollouts, target: Target, now: number): DeviceStatusName {
  const status = rollout.statusOn(target);
  if (status === 'done' || status === 'failed' || status === 'superseded') return status;
  const isOverruledBy = (other: Rollout): boolean =>
    other.statusOn(target) ? other.statusOn(target) !== 'failed' : other.isOpen && other.includes(target);
  const { id, agent, install } = rollout.record;
  if (install && rollouts.concerning(target.name, agent).some((other) => other.id > id && isOverruledBy(other)))
    return 'superseded';
  if (status === 'probation') return isSilent(rollout, target, now) ? 'silent' : status;
  if (!rollout.includes(target)) return 'held';
  return target.isReachable ? 'sending' : 'offline';
}

export function describeCounts(counts: Counts): string {
  const parts = DEVICE_STATUSES.filter((status) => counts[status] > 0).map(
    (status) => `${counts[status]} ${status === 'probation' ? 'on probation' : status}`,
  );
  return parts.join(', ') || 'no devices';
}
