import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PERFORMATIVES } from '../../runtime/acl/message.ts';
import { type Draft, signBundle } from '../../runtime/bundle/bundle.ts';
import { type Manifest, parseManifest } from '../../runtime/bundle/manifest.ts';
import { traceMapper } from '../../runtime/bundle/source-map.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { Fault } from '../../runtime/engine/faults.ts';
import type { Program } from '../../runtime/engine/program.ts';
import type { Turn } from '../../runtime/engine/slice.ts';
import { MidgeError, quote, suggest, within } from '../../runtime/errors.ts';
import { hasGrant } from '../../runtime/host/grants.ts';
import { readJsonObject } from '../../runtime/nodejs/json-file.ts';
import { DEVICE_PROFILES, PI } from '../../runtime/profiles.ts';
import type { Outline } from '../../runtime/sdk/abi.ts';
import type { Agent } from '../../runtime/sdk/types.ts';
import { formatSize } from '../../runtime/units.ts';
import { checkFormsAreUsable } from './check-forms.ts';
import { compile } from './compile.ts';

export interface Build {
  readonly bytes: Uint8Array;
  readonly sourceMap: string;
  readonly manifest: Manifest;
  /** The heap that the agent takes before its first turn. */
  readonly loadedBytes: number;
}

const AGENT_PARTS: readonly (keyof Agent<unknown>)[] = [
  'state',
  'config',
  'create',
  'start',
  'stop',
  'link',
  'arrive',
  'moveFailed',
  'spaceChanged',
  'dispose',
  'upgrade',
  'timers',
  'inputs',
  'actions',
  'on',
  'forms',
  'submit',
];

/** Compiles and signs the agent in a folder, and loads it once, so that what would fail on a device fails here. */
export async function buildAgent(folder: string, secretKey: Uint8Array, engine: Engine, draft?: Draft): Promise<Build> {
  const manifestFile = join(folder, 'agent.json');
  if (!existsSync(manifestFile)) {
    throw new MidgeError(
      'not-found',
      `${folder} is not an agent's folder: it has no agent.json. Start one with: midge new DIR`,
    );
  }
  const { $schema: _, ...fields } = readJsonObject(manifestFile);
  const manifest = within(manifestFile, () => parseManifest(fields));
  const { code, sourceMap } = await compile(folder);
  // Sorted, so that the order of fields in agent.json does not change the bundle.
  const bytes = signBundle(
    Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1))),
    code,
    secretKey,
    draft,
  );
  checkFits(manifest, bytes.length, fields.profiles !== undefined);
  const program = await tryOut(engine, code, manifest).catch((error: unknown): Program => {
    if (!(error instanceof MidgeError)) throw error;
    const [place = ''] =
      error instanceof Fault ? traceMapper(sourceMap)(error.trace).split('\n').filter(isOwnFrame) : [];
    throw new MidgeError(
      error.code,
      `${manifest.name} does not load (${error.code}): ${error.message}\n${place}`.trimEnd(),
    );
  });
  within(manifest.name, () => checkOutline(program.outline));
  within(manifest.name, () => checkInputsAreGranted(program.outline, manifest));
  within(manifest.name, () => checkFormsAreUsable(program, manifest));
  return { bytes, sourceMap, manifest, loadedBytes: program.loadedBytes };
}

/** Loads the code and brings up its first state, as a node does before it runs any hook. */
async function tryOut(engine: Engine, code: string, { name, memory, turn, config }: Manifest): Promise<Program> {
  const program = await engine.load({ code, memory }, Date.now);
  const restore: Turn = { event: ['restore', name, config], syscall: () => undefined, now: Date.now, conclude() {} };
  const next = (done: readonly Turn[]): Turn | undefined => (done.length === 0 ? restore : undefined);
  const slice = { program, snapshot: program.fresh, budget: turn, stateLimit: PI.state, staysAwake: false, next };
  const [result] = await engine.run([slice]);
  if (result?.failed) throw result.failed.fault;
  return program;
}

const isOwnFrame = (frame: string): boolean => /\.[cm]?[jt]sx?:\d+/.test(frame);

function checkFits({ name, memory, profiles }: Manifest, size: number, areProfilesNamed: boolean): void {
  const named = Object.values(DEVICE_PROFILES).filter((profile) => areProfilesNamed && profiles.includes(profile.name));
  for (const profile of [...named, PI]) {
    const [what, amount, limit] =
      memory > profile.heap ? ['memory', memory, profile.heap] : ['bundle', size, profile.bundle];
    if (amount <= limit) continue;
    throw new MidgeError(
      'too-large',
      `${name}'s ${what} is ${formatSize(amount)}, and a ${profile.name} allows ${formatSize(limit)}.`,
    );
  }
}

/** Without the grant, the handler would never run. */
function checkInputsAreGranted({ inputs }: Outline, manifest: Manifest): void {
  const name = inputs.find((key) => !key.includes('*') && !hasGrant(manifest, 'io:read:', key));
  if (name !== undefined)
    throw new MidgeError(
      'bad-input',
      `"inputs" has a handler for ${quote(name)}. Add "io:read:${name}" to its grants.`,
    );
}

/** esbuild checks no types, so a mistyped handler would otherwise never run, and nobody would know. */
function checkOutline({ hook, on }: Outline): void {
  const checks = [
    [hook, AGENT_PARTS, 'part of an agent'],
    [on, PERFORMATIVES, 'a performative'],
  ] as [readonly string[], readonly string[], string][];
  for (const [names, known, kind] of checks) {
    const unknown = names.find((name) => !known.includes(name));
    if (unknown !== undefined)
      throw new MidgeError('bad-input', `${quote(unknown)} is not ${kind}. ${suggest(unknown, known)}`);
  }
}
