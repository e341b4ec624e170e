import type { RandomBytes } from '../encoding/bytes.ts';

/** What the engine needs from the machine. It needs no clock: see `Meter`. */
export interface EnginePlatform {
  /** QuickJS, as `instrument` leaves it. */
  readonly wasm: WebAssembly.Module;
  readonly randomBytes: RandomBytes;
}
