import { asRestored } from '../../gateway/features/backup/restore.ts';
import { MemoryStore } from '../../runtime/store/memory-store.ts';

/** Starts a world's gateway on a backup, as `midge restore` leaves it. */
export async function restore(fleet, backup, isConfirmed = false) {
  const rows = [];
  const contents = { rows: await backup.range('gateway', '', '', 1e9), files: [] };
  for await (const row of asRestored(contents, isConfirmed).rows) rows.push(row);
  const disk = new MemoryStore();
  await disk.commit('gateway', await disk.claim('gateway'), rows);
  await Object.assign(fleet.gateway, { disk }).reboot();
}
