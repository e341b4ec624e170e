import { closeSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { Spill } from '../../host/heap-cache.ts';

/** Sleeping agents that do not fit in RAM, in a file that is unlinked at once and never flushed. */
export class SpillFile implements Spill {
  #file: number | undefined;
  #end = 0;
  /** Free slots, by their size. Sizes are powers of two, so that slots can be used again. */
  readonly #free = new Map<number, number[]>();

  constructor(private readonly folder: string) {}

  write(bytes: Uint8Array): number | undefined {
    const size = slotSizeFor(bytes.length);
    const free = this.#free.get(size);
    const position = free?.at(-1) ?? this.#end;
    try {
      if (writeSync(this.#open(), bytes, 0, bytes.length, position) < bytes.length) return undefined;
    } catch {
      return undefined;
    }
    if (free?.pop() === undefined) this.#end += size;
    return position;
  }

  take(position: number, length: number): Uint8Array {
    const bytes = new Uint8Array(length);
    readSync(this.#open(), bytes, 0, length, position);
    const free = this.#free.get(slotSizeFor(length)) ?? [];
    this.#free.set(slotSizeFor(length), free);
    free.push(position);
    return bytes;
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #open(): number {
    if (this.#file === undefined) {
      const path = join(this.folder, 'sleepers.tmp');
      this.#file = openSync(path, 'w+', 0o600);
      rmSync(path);
    }
    return this.#file;
  }
}

const slotSizeFor = (length: number): number => 2 ** Math.ceil(Math.log2(Math.max(256, length)));
