import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import { decodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import type { Services } from './services.ts';
import type { StorageBudget } from './storage.ts';

export const OCCASIONS = ['swap', 'rollback'] as const;
/** What set a state aside. */
export type Occasion = (typeof OCCASIONS)[number];

/** A state as the version that last held it left it. */
export type SavedState = { readonly version: string; readonly time: number; readonly state: Value };

type Row = { readonly version: string; readonly time: number; readonly state: Uint8Array };

/** Keeps, for each agent, the state that its latest swap replaced and the one that its latest rollback did. */
export class SavedStates {
  readonly #sizes = new Map<string, number>();

  constructor(
    private readonly services: Services,
    private readonly storage: StorageBudget,
  ) {}

  async restore(): Promise<void> {
    for await (const [key, row] of this.services.journal.scan('shelf/')) this.#account(`shelf/${key}`, row.length);
  }

  put(agent: string, occasion: Occasion, version: string, state: Uint8Array | undefined): void {
    const { journal, time } = this.services;
    const key = keyOf(agent, occasion);
    const row = encodeCbor({ version, time: time.now(), state: state ?? encodeCbor({}) } satisfies Row);
    journal.put(key, row);
    this.#account(key, row.length);
  }

  async get(agent: string, occasion: Occasion): Promise<SavedState | undefined> {
    const stored = await this.services.journal.get(keyOf(agent, occasion));
    const row = stored && decodeStored<Row>(stored);
    return row && { ...row, state: decodeState(row.state) };
  }

  sizeOf(agent: string, occasion: Occasion): number {
    return this.#sizes.get(keyOf(agent, occasion)) ?? 0;
  }

  clear(agent: string): void {
    for (const key of OCCASIONS.map((occasion) => keyOf(agent, occasion))) {
      if (!this.#sizes.has(key)) continue;
      this.services.journal.delete(key);
      this.#account(key, 0);
      this.#sizes.delete(key);
    }
  }

  #account(key: string, size: number): void {
    this.storage.used += size - (this.#sizes.get(key) ?? 0);
    this.#sizes.set(key, size);
  }
}

const keyOf = (agent: string, occasion: Occasion): string => `shelf/${agent}/${occasion}`;
