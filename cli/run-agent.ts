import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { verifyBundle } from '../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../runtime/bundle/cose.ts';
import { traceMapper } from '../runtime/bundle/source-map.ts';
import { type TrustList, trusting } from '../runtime/bundle/trust-list.ts';
import { fromJson, parseJson, stringifyJson } from '../runtime/encoding/json.ts';
import type { Value } from '../runtime/encoding/value.ts';
import type { Engine } from '../runtime/engine/engine.ts';
import { MidgeError, within } from '../runtime/errors.ts';
import { FakeDrivers } from '../runtime/io/fake-drivers.ts';
import type { Machine } from '../runtime/node/machine.ts';
import { SOLO_NODE, Solo } from '../runtime/node/solo.ts';
import { createEngine } from '../runtime/nodejs/engine-platform.ts';
import { decodeText } from '../runtime/nodejs/files.ts';
import { readJsonObject } from '../runtime/nodejs/json-file.ts';
import { linesOf } from '../runtime/nodejs/lines.ts';
import { openMachine } from '../runtime/nodejs/machine.ts';
import { DEVICE_PROFILES, type Profile } from '../runtime/profiles.ts';
import { formatSize } from '../runtime/units.ts';
import { type BundleSource, buildFolder, isFolder, readBundleFile } from './building/bundle-source.ts';
import { MAX_MESSAGE_TEXT } from './message-forms.ts';
import { formatLog, print, remark, untilSignalled } from './terminal.ts';
import { readTrust } from './trust-file.ts';
import type { RunOptions } from './verbs/run.ts';

/** It need be no secret: only this process trusts it, and only for what it has just built. */
const THROWAWAY_KEY = new Uint8Array(32);
/** At the end of input, handlers that only wait for a `setTimeout` get this long to answer. */
const GRACE_MILLISECONDS = 10_000;
const ONE_A_LINE = 'each line must be one whole message, from { to }.';

export async function runAgent(target: string, options: RunOptions): Promise<void> {
  const profile = DEVICE_PROFILES[options.profile];
  const config = options.config === undefined ? {} : readJsonObject(options.config);
  const drivers = new FakeDrivers(parseInputs(options.io ?? []), (name, value) =>
    remark(`output ${name} = ${stringifyJson(value)}`),
  );
  const engine = createEngine();
  const { bytes, sourceMap, trust } = await obtainBundle(target, options.trust, engine);
  // Before the data folder is made, so that a bad bundle changes nothing.
  within(target, () => verifyBundle(bytes, trust, profile.bundle));
  const mapTrace = sourceMap === undefined ? String : traceMapper(sourceMap);
  const machine: Machine = await openMachine(options.data, engine);
  const storage = new EventEmitter();
  // From now on, since the very first commit may fail while the agent is still starting.
  const trouble = once(storage, 'trouble');
  const solo = await Solo.open(machine, {
    bundle: bytes,
    trust,
    profile,
    config,
    drivers,
    onMessage: batchedPrinter(),
    onLog: (line) => remark(formatLog({ ...line, text: mapTrace(line.text) })),
    onTrouble: () => storage.emit('trouble'),
  });
  await Promise.race([feed(solo, profile), untilSignalled(), trouble]);
  // After trouble with storage, this is what throws it.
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
    return {
      ...(await buildFolder(target, THROWAWAY_KEY, engine, draft)),
      trust: trusting(publicKeyOf(THROWAWAY_KEY)),
    };
  }
  const source = readBundleFile(target);
  if (!keyFiles)
    throw new MidgeError('untrusted', `say whose signature to accept: midge run ${target} --trust FILE.pub`);
  return { ...source, trust: readTrust(keyFiles) };
}

function parseInputs(pairs: readonly string[]): Record<string, Value> {
  const parsePair = (pair: string): [string, Value] => {
    const [, name, json] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (!name || !json) throw new MidgeError('bad-input', `--io ${pair}: expected NAME=VALUE, such as temperature=18.`);
    return [name, within(`--io ${name}`, () => fromJson(parseJson(json), name))];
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

async function feed(solo: Solo, { mailbox }: Profile): Promise<void> {
  const { host, name } = solo;
  let number = 0;
  for await (const lines of linesOf(process.stdin, MAX_MESSAGE_TEXT)) {
    for (const line of lines) {
      // Reading no faster than the agent works keeps its mailbox from ever refusing a line.
      const isAhead = (): boolean => !host.hasRoom(name, mailbox.count / 4, mailbox.bytes / 2 - (line?.length ?? 0));
      while (isAhead()) await host.progress();
      receive(solo, line, ++number);
    }
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
  }
  await finishQueuedTurns(solo);
}

function receive(solo: Solo, line: Buffer | undefined, number: number): void {
  try {
    if (!line) throw new MidgeError('too-large', `it is longer than ${formatSize(MAX_MESSAGE_TEXT)}.`);
    const text = decodeText(line, 'it');
    if (text.trim() === '') return;
    if (!/^\s*\{.*\}\s*$/s.test(text)) throw new MidgeError('bad-input', ONE_A_LINE);
    solo.receive(parseJson(text));
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
    remark(`error: line ${number}: ${error.message}`);
  }
}

async function finishQueuedTurns({ host, name }: Solo): Promise<void> {
  // An agent that writes to itself for ever is never idle, so only mail from others counts.
  while (host.hasMailFromOthers(name)) await host.progress();
  const isDone = async (): Promise<void> => {
    for (await host.idle(); host.isAnswerPending(name); await host.idle()) await host.progress();
  };
  await Promise.race([isDone(), delay(GRACE_MILLISECONDS)]);
}
