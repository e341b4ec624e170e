import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Engine } from '../engine/engine.ts';
import type { EnginePlatform } from '../engine/platform.ts';
import { compileQuickJs } from '../engine/quickjs.ts';
import { randomBytes } from './system.ts';

let wasm: WebAssembly.Module | undefined;

export function createEngine(): Engine {
  return new Engine(enginePlatform());
}

export function enginePlatform(): EnginePlatform {
  const wasmFile = createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm');
  wasm ??= compileQuickJs(readFileSync(wasmFile));
  return { wasm, randomBytes };
}
