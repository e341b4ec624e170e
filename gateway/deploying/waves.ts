import { MidgeError, quote } from '../../runtime/errors.ts';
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
export const awaitedIn = ({ devices }: Progress): DeviceProgress[] =>
  devices.filter(
    ({ status, wave }) =>
      ['sending', 'probation', 'silent'].includes(status) || (status === 'offline' && wave !== null),
  );

/** A wave has passed once all its devices are past probation. */
export const hasWavePassed = (rollout: Rollout, progress: Progress): boolean =>
  rollout.reached > rollout.record.reachedBeforeWave && awaitedIn(progress).length === 0;

/** The devices that have gone out of touch during the present wave, if there is a later one for them to hold up. */
export const stalledOn = (progress: Progress): DeviceProgress[] =>
  progress.state === 'running' && progress.wave < progress.waves
    ? awaitedIn(progress).filter(({ status }) => status === 'silent' || status === 'offline')
    : [];

export const nextWave = ({ record, reached }: Rollout): Partial<Rollout['record']> => ({
  wave: Math.min(record.wave + 1, record.waves.length),
  reachedBeforeWave: reached,
});
