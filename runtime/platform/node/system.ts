import { randomFillSync } from 'node:crypto';
import { uptime } from 'node:os';
import { afterTimeout, type Clock } from '../../base/clock.ts';

export const systemClock: Clock = {
  wall: Date.now,
  monotonic: () => performance.now(),
  slept: () => uptime() * 1000 - performance.now(),
  soon: (run) => void setImmediate(run),
  after: afterTimeout,
};

export const randomBytes = (length: number): Uint8Array => randomFillSync(new Uint8Array(length));
