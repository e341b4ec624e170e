import { BYTES } from '../../../../runtime/store/codec.ts';
import type { Journal } from '../../../../runtime/store/journal.ts';
import { defineTable, defineValue, subkey } from '../../../../runtime/store/table.ts';
import { type LogEntry, setsLatestVersion } from '../records.ts';
import { Block, type Facts, factsOf, PARTS, rowOf, type Slots } from './block.ts';

export const BLOCK_LENGTH = 1024;
/** The newest blocks stay in RAM once a query has read them, at 26 KiB each. */
const CACHED_BLOCKS = 1024;
/** Drafts are saved when there are this many, or when this many entries would have to be read again at a start. */
const MOST_UNSAVED = { drafts: 4, entries: 1024 };

/** How far the index has got. */
interface Mark {
  /** The last log entry that it holds, and the highest report number. */
  change: number;
  number: number;
  /** Blocks before this one are empty. */
  firstBlock: number;
  erasedThrough: number;
}

/** A block that is being changed. */
interface Draft {
  readonly slots: Slots;
  block?: Block;
}

export const blockOf = (number: number): number => Math.floor((number - 1) / BLOCK_LENGTH);
const slotOf = (number: number): number => (number - 1) % BLOCK_LENGTH;

/** Keyed by part and block. */
export const BLOCKS = defineTable('report-index', { codec: BYTES });
const MARK = defineValue<Mark>('report-index');

/**
 * The facts of every report, in blocks by number. It is derived from the report log, so it is saved only now and then,
 * and a start replays the log's last entries. One caller at a time may change it.
 */
export class ReportIndex {
  mark: Mark = { change: 0, number: 0, firstBlock: 0, erasedThrough: 0 };
  #savedChange = 0;
  readonly #drafts = new Map<number, Draft>();
  readonly #cache = new Map<number, Block>();

  constructor(private readonly journal: Journal) {}

  async restore(): Promise<void> {
    this.mark = (await MARK.get(this.journal)) ?? this.mark;
    this.#savedChange = this.mark.change;
  }

  /** Goes back to the start of the log. Call it before any block is read, and delete their rows. */
  startAgain(highestNumber: number): void {
    this.mark = { ...this.mark, change: 0, number: highestNumber };
    this.#save();
  }

  /** Skips entries that the log has lost. */
  skipTo(change: number): void {
    if (change <= this.mark.change) return;
    this.mark.change = change;
    this.#save();
  }

  block(place: number): Block {
    const draft = this.#drafts.get(place);
    if (draft) {
      draft.block ??= Block.of(draft.slots);
      return draft.block;
    }
    const block = this.#cache.get(place) ?? new Block((part) => BLOCKS.get(this.journal, subkey(part, place)));
    if (place > this.#lastUncached) this.#cache.set(place, block);
    return block;
  }

  /** Loads a report's block for `apply` or `erase`. The next call may unload it. */
  async open(number: number): Promise<void> {
    const place = blockOf(number);
    const hasTooManyDrafts = !this.#drafts.has(place) && this.#drafts.size >= MOST_UNSAVED.drafts;
    if (hasTooManyDrafts || this.mark.change - this.#savedChange >= MOST_UNSAVED.entries) this.#save();
    if (this.#drafts.has(place)) return;
    const isNew = this.mark.number === 0 || place > blockOf(this.mark.number);
    this.#drafts.set(place, { slots: isNew ? [] : await this.block(place).slots() });
  }

  /** Applies the log's next entry, whose report must be open. */
  apply(entry: LogEntry, change = this.mark.change + 1): void {
    const { number } = entry;
    if (setsLatestVersion(entry)) this.#change(number, () => factsOf(entry.version, false));
    if (entry.type === 'acknowledged') this.#change(number, (facts) => facts && { ...facts, isAcknowledged: true });
    this.mark.change = change;
    this.mark.number = Math.max(this.mark.number, number);
  }

  /** Removes reports from the open block. The log does not record that, so it is saved in the current commit. */
  erase(numbers: readonly number[]): void {
    for (const number of numbers) this.#change(number, () => undefined);
    this.#save();
  }

  /** Notes how far the log has been erased, and lets queries begin past the blocks that this has emptied. */
  async trim(erasedThrough: number): Promise<void> {
    const { mark } = this;
    const isEmpty = async (place: number): Promise<boolean> => (await this.block(place).outline()).groups.length === 0;
    while (mark.firstBlock < blockOf(mark.number) && (await isEmpty(mark.firstBlock))) mark.firstBlock++;
    mark.erasedThrough = erasedThrough;
    this.#save();
  }

  get #lastUncached(): number {
    return Math.max(this.mark.firstBlock - 1, blockOf(this.mark.number) - CACHED_BLOCKS);
  }

  #change(number: number, change: (facts: Facts | undefined) => Facts | undefined): void {
    const draft = this.#drafts.get(blockOf(number)) as Draft;
    draft.slots[slotOf(number)] = change(draft.slots[slotOf(number)]);
    draft.block = undefined;
  }

  #save(): void {
    const { journal } = this;
    for (const [place, { slots }] of this.#drafts) {
      const isEmpty = !slots.some(Boolean);
      for (const part of PARTS) {
        if (isEmpty) BLOCKS.delete(journal, subkey(part, place));
        else BLOCKS.put(journal, subkey(part, place), rowOf(part, slots));
      }
    }
    for (const place of this.#cache.keys())
      if (this.#drafts.has(place) || place <= this.#lastUncached) this.#cache.delete(place);
    this.#drafts.clear();
    MARK.put(journal, this.mark);
    this.#savedChange = this.mark.change;
  }
}
