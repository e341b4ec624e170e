import type { Clock } from '../base/clock.ts';
import type { RandomBytes } from '../encoding/bytes.ts';
import type { Engine } from '../engine/engine.ts';
import type { Spill } from '../host/heap-cache.ts';
import type { KeyPairFrom } from '../link/noise.ts';
import type { Store } from '../store/store.ts';

/** What a node runs on: a real computer, or a simulated one. */
export interface Machine {
  readonly store: Store;
  readonly clock: Clock;
  readonly randomBytes: RandomBytes;
  readonly engine: Engine;
  readonly spill?: Spill;
}

/** A machine that can also hold a session. */
export interface LinkedMachine extends Machine {
  readonly keyPairFrom: KeyPairFrom;
}
