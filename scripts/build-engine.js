// Adds the meter to QuickJS's WebAssembly, so that no node spends its start on that.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { build } from 'esbuild';

/** Nodes read the copy that phones are served, so that the package holds only one. */
const ENGINE_FILE = 'dist/web/phone/engine.wasm';

export async function buildEngine() {
  const entryPoints = ['runtime/engine/instrument.ts'];
  const [script] = (await build({ entryPoints, bundle: true, format: 'esm', write: false })).outputFiles;
  const { instrument } = await import(`data:text/javascript,${encodeURIComponent(script.text)}`);
  const original = createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm');
  writeFileSync(ENGINE_FILE, instrument(readFileSync(original)));
}

/** An esbuild plugin, with which a node reads that file. */
export const builtEngine = {
  name: 'built-engine',
  setup(esbuild) {
    const contents = `import { readFileSync } from 'node:fs';
      import { join } from 'node:path';
      import { PACKAGE_ROOT } from './package-root.ts';
      export const readEngineFile = () => readFileSync(join(PACKAGE_ROOT, '${ENGINE_FILE}'));`;
    esbuild.onLoad({ filter: /[\\/]engine-file\.ts$/ }, () => ({ contents }));
  },
};
