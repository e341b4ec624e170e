import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createContext, Script } from 'node:vm';
import { Engine } from '../engine/engine.ts';
import type { EnginePlatform } from '../engine/platform.ts';
import { compileQuickJs } from '../engine/quickjs.ts';
import { randomBytes } from './system.ts';

export function createEngine(): Engine {
  return new Engine(enginePlatform());
}

export function enginePlatform(): EnginePlatform {
  const wasmFile = createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm');
  const context = createContext({ work: undefined });
  const script = new Script('work()');
  return {
    wasm: compileQuickJs(readFileSync(wasmFile)),
    randomBytes,
    watchdog(milliseconds, work) {
      context.work = work;
      try {
        script.runInContext(context, { timeout: Math.ceil(milliseconds), displayErrors: false });
        return true;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return false;
        throw error;
      } finally {
        context.work = undefined;
      }
    },
    cpuTime() {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1000;
    },
  };
}
