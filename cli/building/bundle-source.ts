import { existsSync, statSync } from 'node:fs';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import { PI } from '../../runtime/base/profiles.ts';
import { MiB } from '../../runtime/base/units.ts';
import type { Draft } from '../../runtime/bundle/bundle.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { readBytes, readText } from '../../runtime/platform/node/files.ts';
import { remark } from '../terminal/output.ts';
import type { Build } from './build-agent.ts';
import { isShipped } from './shipped.ts';

export interface BundleSource {
  readonly bytes: Uint8Array;
  readonly sourceMap: string | undefined;
}

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

/** `midge build` leaves the source map beside the bundle. */
export const sourceMapFileOf = (bundleFile: string): string => `${bundleFile}.map`;

export function readBundleFile(path: string): BundleSource {
  if (/\.[jt]s$|\bagent\.json$/.test(path)) {
    refuse(`${path} is part of an agent. Give its folder, or a bundle from midge build.`);
  }
  if (!existsSync(path) && isShipped(path))
    throw new MidgeError(
      'not-found',
      `there is no ${path} here. For the one that ships with Midge, write firmware-bundles/${path}.`,
    );
  const mapFile = sourceMapFileOf(path);
  return {
    bytes: readBytes(path, PI.bundle),
    sourceMap: existsSync(mapFile) ? readText(mapFile, 16 * MiB) : undefined,
  };
}

/** Builds for a person at a terminal, who is warned of globals that agents lack. */
export async function buildFolder(folder: string, key: Uint8Array, engine?: Engine, draft?: Draft): Promise<Build> {
  const { buildAgent } = await import('./build-agent.ts');
  const { createEngine } = await import('../../runtime/platform/node/engine-platform.ts');
  return buildAgent(folder, key, engine ?? createEngine(), { draft, warn: (text) => remark(`warning: ${text}`) });
}
