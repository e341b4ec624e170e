import { randomFillSync } from 'node:crypto';
import { afterTimeout, type Clock } from '../clock.ts';

export const systemClock: Clock = {
  wall: Date.now,
  monotonic: () => performance.now(),
  soon: (run) => void setImmediate(run),
  after: afterTimeout,
};

export const randomBytes = (length: number): Uint8Array => randomFillSync(new Uint8Array(length));
