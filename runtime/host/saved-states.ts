import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import { decodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import { BYTES } from '../store/codec.ts';
import { defineTable, subkey } from '../store/table.ts';
import type { Services } from './services.ts';
import type { StorageBudget } from './storage.ts';

export const OCCASIONS = ['swap', 'rollback'] as const;
/** What replaced a saved state. */
export type Occasion = (typeof OCCASIONS)[number];

/** A state, with the version that wrote it. */
export type SavedState = { readonly version: string; readonly time: number; readonly state: Value };

type Row = { readonly version: string; readonly time: number; readonly state: Uint8Array };

/** Encoded `Row`s by `AGENT/OCCASION`. They are read as bytes, since their sizes count towards storage. */
const SAVED = defineTable('shelf', { codec: BYTES });

/** Keeps, for each agent, the state that its latest swap replaced and the one that its latest rollback did. */
export class SavedStates {
  readonly #sizes = new Map<string, number>();

  constructor(
    private readonly services: Services,
    private readonly storage: StorageBudget,
  ) {}

  async restore(): Promise<void> {
    for await (const [key, row] of SAVED.scan(this.services.journal)) this.#account(key, row.length);
  }

  put(agent: string, occasion: Occasion, version: string, state: Uint8Array | undefined): void {
    const { journal, time } = this.services;
    const key = subkey(agent, occasion);
    const row = encodeCbor({ version, time: time.now(), state: state ?? encodeCbor({}) } satisfies Row);
    SAVED.put(journal, key, row);
    this.#account(key, row.length);
  }

  async get(agent: string, occasion: Occasion): Promise<SavedState | undefined> {
    const stored = await SAVED.get(this.services.journal, subkey(agent, occasion));
    const row = stored && decodeStored<Row>(stored);
    return row && { ...row, state: decodeState(row.state) };
  }

  sizeOf(agent: string, occasion: Occasion): number {
    return this.#sizes.get(subkey(agent, occasion)) ?? 0;
  }

  clear(agent: string): void {
    for (const key of OCCASIONS.map((occasion) => subkey(agent, occasion))) {
      if (!this.#sizes.has(key)) continue;
      SAVED.delete(this.services.journal, key);
      this.#account(key, 0);
      this.#sizes.delete(key);
    }
  }

  #account(key: string, size: number): void {
    this.storage.used += size - (this.#sizes.get(key) ?? 0);
    this.#sizes.set(key, size);
  }
}
