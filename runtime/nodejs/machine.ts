import { setFlagsFromString } from 'node:v8';
import type { Engine } from '../engine/engine.ts';
import type { Machine } from '../node/machine.ts';
import { MemoryStore } from '../store/memory-store.ts';
import type { Store } from '../store/store.ts';
import { createEngine } from './engine-platform.ts';
import { makePrivateFolder } from './files.ts';
import { SpillFile } from './spill-file.ts';
import { randomBytes, systemClock } from './system.ts';

/**
 * This computer, keeping its data in `folder`, or keeping nothing if there is none.
 * @param favours a gateway carries a whole fleet's traffic, and little room for young objects would have it collecting much of the time
 */
export async function openMachine(
  folder?: string,
  engine: Engine = createEngine(),
  favours: 'memory' | 'speed' = 'memory',
  store?: Store,
): Promise<Machine> {
  const basics = { clock: systemClock, randomBytes, engine };
  if (folder === undefined) return { ...basics, store: new MemoryStore() };
  // V8 would grow its heap to four times what is live, and take 32 MiB more for young objects.
  setFlagsFromString('--heap-growing-percent=20');
  // Each compiler thread keeps an arena of its own.
  const frugal = '--semi-space-growth-factor=1 --wasm-num-compilation-tasks=1';
  if (favours === 'memory') setFlagsFromString(frugal);
  makePrivateFolder(folder);
  const { LmdbStore } = await import('./lmdb-store.ts');
  return { ...basics, store: store ?? new LmdbStore(folder), spill: new SpillFile(folder) };
}
