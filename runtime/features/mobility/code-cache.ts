import type { Bundle } from '../../bundle/bundle.ts';
import type { Apps } from '../../host/apps.ts';
import type { Services } from '../../host/services.ts';
import { RECORD } from '../../store/codec.ts';
import { MemoryTable } from '../../store/memory-table.ts';
import { defineTable } from '../../store/table.ts';

type Use = { readonly lastUse: number };

const CACHED_CODE = defineTable<Use>('travel-code', { codec: RECORD });
const KEPT_BUNDLES = 8;
const SHARE_OF_STORAGE = 1 / 16;

/** Keeps the bundles of agents that are on the move, and of the latest visitors, so that code is sent once. */
export class CodeCache {
  readonly #rows: MemoryTable<Use>;
  #lastUse = 0;

  /** @param isNeeded whether an agent that is on the move has that bundle */
  constructor(
    private readonly services: Services,
    private readonly apps: Apps,
    private readonly isNeeded: (id: string) => boolean,
  ) {
    this.#rows = new MemoryTable(services.journal, CACHED_CODE);
  }

  async restore(): Promise<void> {
    await this.#rows.restore();
    for (const id of this.#rows.keys()) await this.apps.adopt(id);
    this.#lastUse = Math.max(0, ...this.#rows.values().map(({ lastUse }) => lastUse));
  }

  /** Stores a bundle that has been checked. */
  add(bundle: Bundle): void {
    this.apps.retain(bundle, true);
    this.keep(bundle.id);
    this.apps.release(bundle.id);
  }

  /** Holds on to a bundle if it is stored. */
  keep(id: string): void {
    const row = this.#rows.get(id);
    if (!this.apps.has(id)) return;
    if (!row) this.apps.share(id);
    if (row?.lastUse !== this.#lastUse) this.#rows.set(id, { lastUse: ++this.#lastUse });
  }

  trim(): void {
    const lastUseOf = (id: string): number => this.#rows.get(id)?.lastUse ?? 0;
    const idle = this.#rows.keys().filter((id) => !this.isNeeded(id));
    let room = this.services.profile.storage * SHARE_OF_STORAGE;
    for (const [age, id] of idle.sort((a, b) => lastUseOf(b) - lastUseOf(a)).entries()) {
      room -= this.apps.freedBy(id);
      if (age < KEPT_BUNDLES && room >= 0) continue;
      this.#rows.delete(id);
      this.apps.release(id);
    }
  }
}
