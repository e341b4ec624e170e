import { RECORD } from '../../../runtime/store/codec.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';

/** Both are keyed by the token's name and the kind of entry. */
const TALLIES = defineTable<{ readonly count: number }>('audit-tally', { codec: RECORD });
const SHARES = defineTable<number>('audit-share');

/**
 * Decides which entries of the audit log are erased. Each token has one share for calls that were done and another for
 * calls that were refused, so a flood of calls evicts only that token's entries of the same kind.
 */
export class AuditShares {
  readonly #tallies: MemoryTable<{ readonly count: number }>;

  constructor(
    private readonly journal: Journal,
    private readonly size: number,
    private readonly erase: (entry: number) => void,
  ) {
    this.#tallies = new MemoryTable(journal, TALLIES);
  }

  async restore(): Promise<void> {
    await this.#tallies.restore();
  }

  add(entry: number, who: string, kind: 'done' | 'refused'): void {
    const share = subkey(who, kind);
    const count = (this.#tallies.get(share)?.count ?? 0) + 1;
    this.#tallies.set(share, { count });
    SHARES.put(this.journal, subkey(share, count), entry);
    // If the store cannot be read just now, one entry is never erased, which is harmless.
    if (count > this.size) this.#evict(subkey(share, count - this.size)).catch(() => undefined);
  }

  async #evict(key: string): Promise<void> {
    const entry = await SHARES.get(this.journal, key);
    if (entry === undefined) return;
    this.erase(entry);
    SHARES.delete(this.journal, key);
  }
}
