import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import type { DeviceProgress, Progress } from './progress.ts';
import type { Rollout } from './rollout.ts';

/** How many of `total` devices a share such as `10%` or `3` is, rounded as asked. */
export function shareOf(text: string, total: number, round: (count: number) => number = Math.ceil): number {
  const [, amount, percent] = /^\s*(\d+(?:\.\d+)?)\s*(%?)\s*$/.exec(text) ?? [];
  const number = Number(amount);
  if (percent ? number <= 100 : Number.isSafeInteger(number)) return percent ? round((total * number) / 100) : number;
  throw new MidgeError('bad-input', `expected a share such as 10%, or a number of devices, but got ${quote(text)}.`);
}

/** How many devices may have a rollout by the end of each wave but the last. */
export function planWaves(total: number, canary: string | undefined, wave: string | undefined): number[] {
  if (canary === undefined && wave === undefined) return [];
  const step = Math.max(1, shareOf(wave ?? '25%', total));
  const waves: number[] = [];
  for (let reached = Math.max(1, shareOf(canary ?? '1', total)); reached < total; reached += step) waves.push(reached);
  return waves;
}

/**
 * The devices that the present wave is waiting for. One that goes silent holds it up, since the update may be why.
 * Places that only offline devices could fill do not.
 */
const awaitedIn = (devices: readonly DeviceProgress[]): DeviceProgress[] =>
  devices.filter(
    ({ status, wave }) =>
      ['sending', 'probation', 'silent'].includes(status) || (status === 'offline' && wave !== null),
  );

export const outOfTouchIn = (devices: readonly DeviceProgress[]): DeviceProgress[] =>
  awaitedIn(devices).filter(({ status }) => status === 'silent' || status === 'offline');

/** A wave whose devices have all gone on to another rollout, or out of this one, proves nothing about it. */
const hasVerdict = ({ record, reached }: Rollout, devices: readonly DeviceProgress[]): boolean =>
  reached > record.reachedBeforeWave &&
  devices.some(({ status, wave }) => wave === record.wave + 1 && (status === 'done' || status === 'failed'));

/** A wave has passed once all its devices are past probation. */
export const hasWavePassed = (rollout: Rollout, { devices }: Progress): boolean =>
  hasVerdict(rollout, devices) && awaitedIn(devices).length === 0;

/** Whether devices are held back for a wave that may never pass. */
export function isStalled(rollout: Rollout, devices: readonly DeviceProgress[]): boolean {
  if (!rollout.isStaged || !devices.some(({ status }) => status === 'held')) return false;
  if (awaitedIn(devices).length > 0) return outOfTouchIn(devices).length > 0;
  return rollout.placesInWave <= 0 && !hasVerdict(rollout, devices);
}

export const nextWave = ({ record, reached }: Rollout): Partial<Rollout['record']> => ({
  wave: Math.min(record.wave + 1, record.waves.length),
  reachedBeforeWave: reached,
});
