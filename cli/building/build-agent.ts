import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MidgeError, within } from '../../runtime/base/errors.ts';
import { PI } from '../../runtime/base/profiles.ts';
import { type Draft, signBundle } from '../../runtime/bundle/bundle.ts';
import { type Manifest, parseManifest } from '../../runtime/bundle/manifest.ts';
import { traceMapper } from '../../runtime/bundle/source-map.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { Fault } from '../../runtime/engine/faults.ts';
import type { Program } from '../../runtime/engine/program.ts';
import type { Turn } from '../../runtime/engine/slice.ts';
import { GUESTS } from '../../runtime/features/host-features.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import { checkFits, checkFormsAreUsable, checkInputsAreGranted, checkOutline } from './checks.ts';
import { compile, type Part } from './compile.ts';
import { findMissingGlobals } from './missing-globals.ts';

export interface Build {
  readonly bytes: Uint8Array;
  readonly code: string;
  readonly sourceMap: string;
  readonly parts: readonly Part[];
  readonly manifest: Manifest;
  /** The heap that the agent takes before its first turn. */
  readonly loadedBytes: number;
}

interface BuildOptions {
  readonly draft?: Draft;
  /** Is told of each use of a global that agents lack. */
  readonly warn?: (text: string) => void;
}

/** Compiles and signs the agent in a folder, and loads it once, so that what would fail on a device fails here. */
export async function buildAgent(
  folder: string,
  secretKey: Uint8Array,
  engine: Engine,
  { draft, warn }: BuildOptions = {},
): Promise<Build> {
  const manifestFile = join(folder, 'agent.json');
  if (!existsSync(manifestFile)) {
    throw new MidgeError(
      'not-found',
      `${folder} is not an agent's folder: it has no agent.json. Start one with: midge new DIR`,
    );
  }
  const { $schema: _, ...fields } = readJsonObject(manifestFile);
  const manifest = within(manifestFile, () => parseManifest(fields));
  const { code, sourceMap, parts } = await compile(folder);
  // Sorted, so that the order of fields in agent.json does not change the bundle.
  const sorted = Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));
  const bytes = signBundle(sorted, code, secretKey, draft);
  checkFits(manifest, bytes.length, fields.profiles !== undefined);
  // esbuild, which is another process, looks for globals while QuickJS starts.
  const [warnings = [], program] = await Promise.all([
    warn && findMissingGlobals(folder, code, sourceMap, engine),
    tryOut(engine, code, manifest).catch((error) => Promise.reject(explain(error, manifest, sourceMap))),
  ]);
  within(manifest.name, () => checkOutline(program.outline));
  within(manifest.name, () => checkInputsAreGranted(program.outline, manifest));
  within(manifest.name, () => checkFormsAreUsable(program, manifest));
  for (const warning of warnings) warn?.(warning);
  return { bytes, code, sourceMap, parts, manifest, loadedBytes: program.loadedBytes };
}

/** Loads the code and brings up its first state, as a node does before it runs any hook. */
async function tryOut(engine: Engine, code: string, { name, memory, turn, config }: Manifest): Promise<Program> {
  const program = await engine.load({ code, memory, guests: GUESTS }, Date.now);
  const restore: Turn = { event: ['restore', name, config], syscall: () => undefined, now: Date.now, conclude() {} };
  const next = (done: readonly Turn[]): Turn | undefined => (done.length === 0 ? restore : undefined);
  const slice = { program, snapshot: program.fresh, budget: turn, stateLimit: PI.state, staysAwake: false, next };
  const [result] = await engine.run([slice]);
  if (result?.failed) throw result.failed.fault;
  return program;
}

function explain(error: unknown, { name }: Manifest, sourceMap: string): unknown {
  if (!(error instanceof MidgeError)) return error;
  const frames = error instanceof Fault ? traceMapper(sourceMap)(error.trace).split('\n') : [];
  const place = frames.find(isOwnFrame) ?? '';
  return new MidgeError(error.code, `${name} does not load (${error.code}): ${error.message}\n${place}`.trimEnd());
}

const isOwnFrame = (frame: string): boolean => /\.[cm]?[jt]sx?:\d+/.test(frame);
