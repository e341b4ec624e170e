import { Engine, type EnginePlatform } from '../../engine/engine.ts';
import { readEngineFile } from './engine-file.ts';
import { randomBytes } from './system.ts';

let wasm: WebAssembly.Module | undefined;

export function createEngine(): Engine {
  return new Engine(enginePlatform());
}

export function enginePlatform(): EnginePlatform {
  wasm ??= new WebAssembly.Module(readEngineFile());
  return { wasm, randomBytes };
}
