import { resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { LogCursor } from '../../gateway/client/log-cursor.ts';
import { checkName } from '../../runtime/acl/address.ts';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { Closer } from '../../runtime/platform/node/closer.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { logLines } from '../api/log-lines.ts';
import type { Build } from '../building/build-agent.ts';
import { buildFolder, isFolder } from '../building/bundle-source.ts';
import { describeDevice } from '../fleet/rollout-view.ts';
import { followRollout } from '../fleet/rollout-watch.ts';
import { unlockKey } from '../keys/key-files.ts';
import type { ProfileChoice } from '../options/common.ts';
import { formatLog, print, remark } from '../terminal/output.ts';
import { untilSignalled } from '../terminal/signals.ts';
import type { Target } from './sandbox.ts';
import { SourceWatch } from './source-watch.ts';

const SWAP_TIMEOUT = 60_000;
const LOG_RETRY = 1000;

export interface DevOptions extends ApiOptions {
  readonly to?: string;
  readonly key?: string;
  readonly as?: string;
  readonly config?: string;
  readonly profile: ProfileChoice;
}

export async function develop(folder: string, options: DevOptions): Promise<void> {
  if (!isFolder(folder))
    throw new MidgeError('not-found', `${folder} is not a folder. Start an agent with: midge new DIR`);
  const stopping = untilSignalled();
  const closer = new Closer();
  try {
    const target = await openTarget(closer, options);
    await Promise.race([keepBuilding(folder, closer.add(new SourceWatch(folder)), target, options), stopping]);
  } finally {
    await closer.close();
  }
}

async function openTarget(closer: Closer, options: DevOptions): Promise<Target> {
  const { to: device, profile } = options;
  if (device === undefined) return (await import('./sandbox.ts')).startSandbox(closer, profile);
  if (options.key === undefined) refuse('a real device runs only signed code. Add --key FILE, or set MIDGE_KEY.');
  const api = new ApiClient(options);
  await api.get('devices', { to: device === 'gateway' ? device : checkName(device) });
  return { api, device, secretKey: await unlockKey(options.key) };
}

async function keepBuilding(folder: string, sources: SourceWatch, target: Target, options: DevOptions): Promise<never> {
  const engine = createEngine();
  const configFiles = options.config === undefined ? [] : [resolve(options.config)];
  let [number, imported, followed] = [0, [] as string[], ''];
  for (; ; await sources.changed()) {
    const began = performance.now();
    sources.cover([...imported, ...configFiles]);
    try {
      // Numbering builds by the time keeps them rising across runs of this command, with nothing stored.
      number = Math.max(number + 1, Date.now());
      const build = await buildFolder(folder, target.secretKey, engine, { node: target.device, number });
      const agent = options.as ?? build.manifest.name;
      const bytes = await swapIn(target, build, options);
      const time = Math.round(performance.now() - began);
      remark(`${agent}@${target.device} is running the new build (${bytes} bytes, ${time} ms).`);
      imported = JSON.parse(build.sourceMap).sources;
      sources.cover([...imported, ...configFiles]);
      if (agent !== followed) void streamLog(target, agent);
      followed = agent;
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      remark(`error: ${error.message}\nNothing was swapped. Save again to retry.`);
    }
  }
}

/** With no probation: a developer wants to see a fault, not have it rolled back. Returns the bytes sent. */
async function swapIn({ api, device }: Target, { bytes, sourceMap }: Build, options: DevOptions): Promise<number> {
  const config = options.config === undefined ? undefined : readJsonObject(options.config);
  const fields = { bundle: toBase64(bytes), sourceMap, to: device, name: options.as, config, probation: 0 };
  const begun = await api.call('POST', 'rollouts', fields);
  const { progress, verdict } = await followRollout(api, begun, { timeout: SWAP_TIMEOUT });
  const [outcome] = progress.devices;
  if (outcome && verdict === 'done') return outcome.bytes;
  const why = outcome ? describeDevice(outcome, progress) : 'it has left the fleet.';
  throw new MidgeError('conflict', `${device}: ${why}`);
}

/** Keeps retrying while the device is offline. */
async function streamLog({ api, device }: Target, agent: string): Promise<void> {
  for (const cursor = new LogCursor(); ; await delay(LOG_RETRY)) {
    try {
      for await (const line of logLines(api, device, { name: agent, follow: true }, cursor)) print(formatLog(line));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      if (error.code === 'denied') return remark(`There will be no log: ${error.message}`);
    }
  }
}
