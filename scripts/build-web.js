// Bundles a web app into dist/web/NAME, from where the gateway serves it.
import { rmSync } from 'node:fs';
import { bundle } from './notices.js';

// Its main file is UMD, whose imports esbuild cannot follow.
export const ALIASES = { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' };

const COPIED = ['.html', '.png', '.svg', '.webmanifest'];

/**
 * @param entryPoints each output's name, without its extension, and its source: a script, a style sheet or a file to copy
 * @returns the folder
 */
export async function buildWebApp(name, entryPoints, options = {}) {
  const outdir = `dist/web/${name}`;
  rmSync(outdir, { recursive: true, force: true });
  await bundle({
    entryPoints,
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome111', 'firefox119', 'safari16.4'],
    alias: ALIASES,
    loader: Object.fromEntries(COPIED.map((extension) => [extension, 'copy'])),
    logLevel: 'warning',
    ...options,
  });
  return outdir;
}
