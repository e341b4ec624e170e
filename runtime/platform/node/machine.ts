import type { Engine } from '../../engine/engine.ts';
import type { Machine } from '../../node/machine.ts';
import { MemoryStore } from '../../store/memory-store.ts';
import type { Store } from '../../store/store.ts';
import { createEngine } from './engine-platform.ts';
import { makePrivateFolder } from './files.ts';
import { SpillFile } from './spill-file.ts';
import { randomBytes, systemClock } from './system.ts';

/** This computer, keeping its data in `folder`, or keeping nothing if there is none. */
export async function openMachine(folder?: string, engine: Engine = createEngine(), store?: Store): Promise<Machine> {
  const basics = { clock: systemClock, randomBytes, engine };
  if (folder === undefined) return { ...basics, store: new MemoryStore() };
  makePrivateFolder(folder);
  const { LmdbStore } = await import('./lmdb/store.ts');
  return { ...basics, store: store ?? new LmdbStore(folder), spill: new SpillFile(folder) };
}
