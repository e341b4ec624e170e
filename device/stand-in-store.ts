import { MidgeError } from '../runtime/base/errors.ts';
import { readSpareRows } from '../runtime/platform/node/lmdb/spare-rows.ts';
import { LOSSES } from '../runtime/store/damage.ts';
import { MemoryStore } from '../runtime/store/memory-store.ts';
import { PARTITION } from './device.ts';

/**
 * In place of a store that can be neither opened nor repaired, as on an SD card that has turned read-only. It holds the
 * device's identity and takes no writes: so no agent runs and no message is taken, but the gateway hears why.
 */
export class StandInStore extends MemoryStore {
  /** Throws `error` again unless it is the disk's fault, and the device's key can still be read. */
  static async after(error: unknown, folder: string): Promise<StandInStore> {
    const isOfDisk = error instanceof MidgeError && (error.code === 'storage' || error.code === 'io-error');
    const rows = isOfDisk ? readSpareRows(folder) : [];
    if (!isOfDisk || rows.length === 0) throw error;
    const store = new StandInStore();
    await store.commit(PARTITION, await store.claim(PARTITION), [
      ...rows,
      LOSSES.write(['the use of all that it holds']),
    ]);
    const fault = new MidgeError('storage', `${error.message} Mend the disk, and start the device again.`);
    store.commit = () => Promise.reject(fault);
    return store;
  }
}
