import { setTimeout as delay } from 'node:timers/promises';
import { Option } from 'commander';
import { isFinished, type Progress } from '../../gateway/features/deploy/progress.ts';
import { shareOf } from '../../gateway/features/deploy/waves.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import type { ApiClient } from '../api/client.ts';
import { PENDING } from '../api/outcome.ts';
import { duration, parsedBy } from '../options/common.ts';
import { print, printJson } from '../terminal/output.ts';
import { describeDevice, describeRollout, describeState, printAdvice } from './rollout-view.ts';

export interface WatchOptions {
  /** The share of devices that must be past probation, or false to return at once. */
  readonly wait?: string | false;
  readonly timeout?: number;
  readonly json?: true;
}

type Verdict = 'done' | 'failed' | 'pending';

const EXIT_CODES: Record<Verdict, number> = { done: 0, failed: 1, pending: PENDING };
/** Shorter than a proxy's usual timeout. */
const LONGEST_POLL = 25_000;
const NONE_YET = 'No device matches yet. Each gets it when it joins, or is given the label.';
const NONE_TO_REMOVE = 'No device matches. Those that do later will not be given the agent.';

function checkShare(text: string): string {
  shareOf(text, 0);
  return text;
}

export const waitOption = (): Option =>
  new Option('--wait <share>', 'wait until this many devices, such as 95% or 10, are past probation').argParser(
    parsedBy(checkShare),
  );

export const watchTimeoutOption = (): Option =>
  new Option('--timeout <time>', 'how long to wait (default: 60s, or 30m for waves or --wait)').argParser(duration);

/** Prints each device's progress as it comes, and sets the exit code: 0 if done, 1 if failed, 2 if still pending. */
export async function watchRollout(api: ApiClient, first: Progress, options: WatchOptions): Promise<void> {
  const { wait, json, timeout = wait || first.waves > 1 ? 1_800_000 : 60_000 } = options;
  const shown = new Map<string, string>();
  if (!json) print(`Rollout ${first.id}: ${describeRollout(first)}`);
  const { progress, verdict } = await followRollout(api, first, { wait, timeout }, (latest) => {
    const news = latest.devices
      .filter(({ status, bytes, reason }) => (status !== 'held' || reason) && (status !== 'sending' || bytes > 0))
      .map((device) => [device.name, describeDevice(device, latest)] as const)
      .filter(([name, text]) => shown.get(name) !== text && shown.set(name, text));
    if (!json && news.length > 0)
      print(news.map(([name, text]) => `  ${name}: ${text.replace(/\s+/g, ' ')}`).join('\n'));
  });
  process.exitCode = EXIT_CODES[verdict];
  if (json) return printJson(progress);
  if (progress.total === 0) return print(progress.app === null ? NONE_TO_REMOVE : NONE_YET);
  const hint = isFinished(progress) ? '' : ` Follow it with: midge rollout status ${progress.id}`;
  print(`Rollout ${progress.id} is ${describeState(progress)}.${hint}`);
  printAdvice(progress);
  if (!wait) return;
  const [needed, most] = [neededBy(wait, progress), mostThatCanPass(progress)];
  if (most < needed) print(`--wait ${wait} needs ${needed} devices, and at most ${most} can pass.`);
}

export async function followRollout(
  api: ApiClient,
  first: Progress,
  { wait, timeout }: { readonly wait?: string | false; readonly timeout: number },
  onProgress: (progress: Progress) => void = () => undefined,
): Promise<{ readonly progress: Progress; readonly verdict: Verdict }> {
  const end = performance.now() + timeout;
  for (let progress = first; ; ) {
    onProgress(progress);
    const left = Math.ceil(end - performance.now());
    const verdict = wait === false ? 'done' : wait ? judgeShare(progress, wait) : judgeArrival(progress);
    if (verdict || left <= 0)
      return { progress, verdict: verdict ?? (!wait && progress.counts.failed > 0 ? 'failed' : 'pending') };
    progress = await poll(api, progress, Math.min(left, LONGEST_POLL));
  }
}

/** The rollout is stored, so a gateway that restarts meanwhile does not end the wait. */
async function poll(api: ApiClient, known: Progress, wait: number): Promise<Progress> {
  try {
    return await api.get('rollouts/:id', { id: known.id, revision: known.revision, wait });
  } catch (error) {
    if (!(error instanceof MidgeError) || error.code !== 'unreachable') throw error;
    await delay(Math.min(wait, 1000));
    return known;
  }
}

const neededBy = (share: string, { total }: Progress): number => Math.max(1, shareOf(share, total));
const mostThatCanPass = ({ total, counts }: Progress): number => total - counts.failed - counts.superseded;

function judgeShare(progress: Progress, share: string): Verdict | undefined {
  const { state, total, counts } = progress;
  const needed = neededBy(share, progress);
  if (counts.done >= needed) return 'done';
  const isHopeless = state === 'halted' || state === 'aborted' || (total > 0 && mostThatCanPass(progress) < needed);
  return isHopeless ? 'failed' : undefined;
}

/** Waits for the devices that can be reached. A device that is the only one is waited for even if it is offline. */
function judgeArrival({ state, total, counts }: Progress): Verdict | undefined {
  if (state === 'halted' || state === 'aborted') return 'failed';
  const isStillGoing =
    counts.sending > 0 || (counts.held > 0 && state === 'running') || (total === 1 && counts.offline === 1);
  if (isStillGoing) return undefined;
  if (counts.failed > 0) return 'failed';
  return total > 0 && counts.done + counts.probation === total ? 'done' : 'pending';
}
