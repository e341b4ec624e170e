// Builds the command and the benchmarks, which use the TypeScript sources directly, and then runs them.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

execFileSync(process.execPath, ['scripts/build.js', '--no-types'], { stdio: ['ignore', 2, 2] });
rmSync('scripts/bench/dist', { recursive: true, force: true });
await build({
  entryPoints: ['scripts/bench/main.js', 'scripts/bench/trials/*.js'],
  outdir: 'scripts/bench/dist',
  bundle: true,
  splitting: true,
  packages: 'external',
  // Node cannot import these by their exports' names.
  alias: { mgrs: './node_modules/mgrs', pluscodes: './node_modules/pluscodes' },
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  logLevel: 'warning',
});
await import('./dist/main.js');
