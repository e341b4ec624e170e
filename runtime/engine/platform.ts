import type { RandomBytes } from '../encoding/bytes.ts';
import type { Build } from './quickjs.ts';

/** What the engine needs from the machine. */
export interface EnginePlatform extends Build {
  readonly randomBytes: RandomBytes;
  /** Runs `work`, and stops it dead, wherever it is, once the time is up. Returns whether it finished. */
  watchdog(milliseconds: number, work: () => void): boolean;
  /** Milliseconds for which this process has had a processor. */
  cpuTime(): number;
}
