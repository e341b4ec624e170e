import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { instrument } from '../../engine/instrument.ts';

/** QuickJS's WebAssembly, with its meter. That is slow to add, so the build does it once: see scripts/build-engine.js. */
export function readEngineFile(): Uint8Array<ArrayBuffer> {
  return instrument(readFileSync(createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm')));
}
