import { setTimeout as delay } from 'node:timers/promises';
import { LmdbStore } from '../../runtime/platform/node/lmdb/store.ts';

/** Adds this many milliseconds to every commit of this process, as on an SD card. */
export function slowDownDisk(flush) {
  const { commit } = LmdbStore.prototype;
  LmdbStore.prototype.commit = async function (...args) {
    await commit.apply(this, args);
    await delay(flush);
  };
}
