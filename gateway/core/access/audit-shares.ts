import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { sortable } from '../../../runtime/store/store.ts';
import { Table } from '../../../runtime/store/table.ts';

/**
 * Decides which entries of the audit log go. Each token has a share for what it did, and another for what it was
 * refused, so no flood of calls pushes out anything but its own kind.
 */
export class AuditShares {
  readonly #tallies: Table<{ readonly count: number }>;

  constructor(
    private readonly journal: Journal,
    private readonly size: number,
    private readonly erase: (entry: number) => void,
  ) {
    this.#tallies = new Table(journal, 'audit-tally/');
  }

  restore(): Promise<void> {
    return this.#tallies.restore();
  }

  add(entry: number, who: string, kind: 'done' | 'refused'): void {
    const share = `${who}/${kind}`;
    const keyOf = (place: number): string => `audit-share/${share}/${sortable(place)}`;
    const count = (this.#tallies.get(share)?.count ?? 0) + 1;
    this.#tallies.set(share, { count });
    this.journal.put(keyOf(count), encodeCbor(entry));
    // If the store cannot be read just now, one entry stays for good, which harms nobody.
    if (count > this.size) this.#evict(keyOf(count - this.size)).catch(() => undefined);
  }

  async #evict(key: string): Promise<void> {
    this.erase(decodeStored<number>((await this.journal.get(key)) as Uint8Array));
    this.journal.delete(key);
  }
}
