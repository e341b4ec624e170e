import type { RandomBytes } from '../encoding/bytes.ts';
import { withMeter } from './meter.ts';
import type { EnginePlatform } from './platform.ts';
import { compileQuickJs } from './quickjs.ts';

/** Lasts well under a millisecond. */
const FUEL = 20_000;
/** A longer gap between two looks at the clock means that the page was frozen, which is no turn's fault. */
const LONGEST_GAP = 20;

const TIME_IS_UP = new Error('The watchdog stopped the engine.');

/** An engine that needs no help from its host to keep to time, as in a browser. */
export function meteredPlatform(
  wasmFile: Uint8Array,
  randomBytes: RandomBytes,
  now: () => number = () => performance.now(),
): EnginePlatform {
  let lookedAt = now();
  let used = 0;
  let deadline = Number.POSITIVE_INFINITY;
  const cpuTime = (): number => {
    const previous = lookedAt;
    lookedAt = now();
    used += Math.min(LONGEST_GAP, lookedAt - previous);
    return used;
  };
  return {
    wasm: compileQuickJs(withMeter(wasmFile)),
    randomBytes,
    cpuTime,
    refuel() {
      if (cpuTime() > deadline) throw TIME_IS_UP;
      return FUEL;
    },
    watchdog(milliseconds, work) {
      deadline = cpuTime() + milliseconds;
      try {
        work();
        return true;
      } catch (error) {
        if (error === TIME_IS_UP) return false;
        throw error;
      } finally {
        deadline = Number.POSITIVE_INFINITY;
      }
    },
  };
}
