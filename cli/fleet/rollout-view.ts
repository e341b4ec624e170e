import { adviceOn } from '../../gateway/features/deploy/advice.ts';
import type { Preview } from '../../gateway/features/deploy/preview.ts';
import {
  type DeviceProgress,
  describeCounts,
  inReadingOrder,
  isFinished,
  type Progress,
  type RolloutSummary,
} from '../../gateway/features/deploy/progress.ts';
import { formatDuration } from '../../runtime/base/units.ts';
import { type Cell, print, printJson, printTable } from '../terminal/output.ts';

export function describeRollout({ agent, app, version, to }: RolloutSummary): string {
  return app === null
    ? `remove ${agent} from ${to}`
    : `${app} ${version}${agent === app ? '' : ` as ${agent}`} to ${to}`;
}

export function describeState({ state, wave, waves, counts }: RolloutSummary): string {
  const place = waves > 1 && !isFinished({ state }) ? ` in wave ${wave} of ${waves}` : '';
  return `${state}${place}: ${describeCounts(counts)}`;
}

export function describeDevice({ status, reason, bytes }: DeviceProgress, { app, probation }: RolloutSummary): string {
  const size = bytes > 0 ? ` (${bytes} bytes)` : '';
  const phrases = {
    done: app === null ? 'removed' : 'running',
    probation: `running, on probation for ${formatDuration(probation ?? 0)}`,
    silent: 'silent; it has not said how its probation ended',
    sending: app === null ? 'removing' : `sending${size}`,
    offline: 'offline; it follows when the device connects',
    held: reason ? `held back: ${reason}` : 'held back',
    superseded: 'has had a later change',
    failed: `failed: ${reason}`,
  };
  return phrases[status];
}

export function printProgress(progress: Progress): void {
  const { id, by, startedAt, devices, waves } = progress;
  print(`Rollout ${id}: ${describeRollout(progress)}, by ${by} at ${startedAt}\nIt is ${describeState(progress)}.`);
  printAdvice(progress);
  if (devices.length === 0) return;
  const inWaves = <T>(cell: T): T[] => (waves > 1 ? [cell] : []);
  const row = (device: DeviceProgress): Cell[] => [
    device.name,
    ...inWaves(device.wave),
    describeDevice(device, progress),
  ];
  print('');
  printTable(['DEVICE', ...inWaves('WAVE'), 'STATUS'], inReadingOrder(progress).map(row));
}

export function printAdvice(progress: Progress): void {
  for (const sentence of adviceOn(progress)) print(sentence);
}

export function showPreview(preview: Preview, isJson: boolean | undefined): void {
  if (isJson) printJson(preview);
  else printPreview(preview);
  if (preview.devices.some(({ change }) => change === 'refuse')) process.exitCode = 1;
}

function printPreview({ devices, waves }: Preview): void {
  const rows = devices.map(({ name, online, running, bytes, change, reason }) => {
    const would = reason ? `${change}: ${reason}` : change;
    return [name, online ? 'up' : 'down', running, bytes || null, would];
  });
  if (devices.length === 0) print('No device matches. `midge ls` shows the fleet.');
  else printTable(['DEVICE', 'LINK', 'RUNS', 'BYTES', 'WOULD'], rows);
  if (waves.length > 0) print(`\nWaves would reach ${waves.join(', ')} and then all ${devices.length} devices.`);
  print('\nThis was a dry run. Nothing has changed.');
}
