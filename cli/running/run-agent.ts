import { EventEmitter, once } from 'node:events';
import { MidgeError, refuse, within } from '../../runtime/base/errors.ts';
import { DEVICE_PROFILES } from '../../runtime/base/profiles.ts';
import { verifyBundle } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { traceMapper } from '../../runtime/bundle/source-map.ts';
import { type TrustList, trusting } from '../../runtime/bundle/trust-list.ts';
import { stringifyJson } from '../../runtime/encoding/json.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { soloFeatures } from '../../runtime/features/host-features.ts';
import { FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import type { Machine } from '../../runtime/node/machine.ts';
import { SOLO_NODE, Solo } from '../../runtime/node/solo.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import { openMachine } from '../../runtime/platform/node/machine.ts';
import { type BundleSource, buildFolder, isFolder, readBundleFile } from '../building/bundle-source.ts';
import { type ProfileChoice, parseValue } from '../options/common.ts';
import { formatLog, print, remark } from '../terminal/output.ts';
import { untilSignalled } from '../terminal/signals.ts';
import { readTrust } from '../trust/trust-file.ts';
import { feed } from './feed.ts';

/** Not a secret: only this process trusts it, and only for what it has just built. */
const THROWAWAY_KEY = new Uint8Array(32);

export interface RunOptions {
  readonly trust?: string[];
  readonly data?: string;
  readonly config?: string;
  readonly io?: string[];
  readonly profile: ProfileChoice;
}

export async function runAgent(target: string, options: RunOptions): Promise<void> {
  const profile = DEVICE_PROFILES[options.profile];
  const config = options.config === undefined ? {} : readJsonObject(options.config);
  const drivers = new FakeDrivers(parseInputs(options.io ?? []), (name, value) =>
    remark(`output ${name} = ${stringifyJson(value)}`),
  );
  const engine = createEngine();
  const { bytes, sourceMap, trust } = await obtainBundle(target, options.trust, engine);
  // Verify before the data folder is made, so that a bad bundle changes nothing.
  within(target, () => verifyBundle(bytes, trust, profile.bundle));
  const mapTrace = sourceMap === undefined ? String : traceMapper(sourceMap);
  const machine: Machine = await openMachine(options.data, engine);
  const storage = new EventEmitter();
  // Listen before opening, since the first commit may fail while the agent is still starting.
  const trouble = once(storage, 'trouble');
  const solo = await Solo.open(machine, {
    bundle: bytes,
    trust,
    profile,
    config,
    features: soloFeatures({ drivers }),
    onMessage: batchedPrinter(),
    onLog: (line) => remark(formatLog({ ...line, text: mapTrace(line.text) })),
    onTrouble: () => storage.emit('trouble'),
  });
  await Promise.race([feed(solo, profile), untilSignalled(), trouble]);
  // If storage has failed, closing throws that error.
  await solo.close();
  await machine.store.close();
}

async function obtainBundle(
  target: string,
  keyFiles: string[] | undefined,
  engine: Engine,
): Promise<BundleSource & { trust: TrustList }> {
  if (isFolder(target)) {
    if (keyFiles) remark(`warning: --trust is not used, since ${target} is a folder and has no signature to check.`);
    const draft = { node: SOLO_NODE, number: Date.now() };
    const build = await buildFolder(target, THROWAWAY_KEY, engine, draft);
    return { ...build, trust: trusting(publicKeyOf(THROWAWAY_KEY)) };
  }
  const source = readBundleFile(target);
  if (!keyFiles)
    throw new MidgeError('untrusted', `say whose signature to accept: midge run ${target} --trust FILE.pub`);
  return { ...source, trust: readTrust(keyFiles) };
}

function parseInputs(pairs: readonly string[]): Record<string, Value> {
  const parsePair = (pair: string): [string, Value] => {
    const [, name, json] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (!name || !json) refuse(`--io ${pair}: expected NAME=VALUE, such as temperature=18.`);
    return [name, parseValue(`--io ${name}`, json)];
  };
  return Object.fromEntries(pairs.map(parsePair));
}

/** One write for all the messages of a commit: a write for each would take longer than their turns. */
function batchedPrinter(): (message: unknown) => void {
  const lines: string[] = [];
  return (message) => {
    if (lines.push(stringifyJson(message)) === 1) queueMicrotask(() => print(lines.splice(0).join('\n')));
  };
}
