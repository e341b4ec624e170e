import type { Progress } from './progress.ts';

/** Sentences on how to move on a rollout that is waiting for its operator. None if it is not. */
export function adviceOn(progress: Progress): string[] {
  const { id, state, wave, counts, pausedBecause } = progress;
  if (state === 'paused')
    return [
      ...(pausedBecause ? [`It is paused because ${pausedBecause}`] : []),
      `To go on: midge rollout resume ${id}`,
    ];
  if (state === 'halted')
    return [`To give it to more devices all the same: midge rollout accept ${id} --failures ${counts.failed}`];
  if (!progress.isStalled) return [];
  return [`Wave ${wave} may never pass. To go on without it: midge rollout skip ${id} --wave ${wave}`];
}
