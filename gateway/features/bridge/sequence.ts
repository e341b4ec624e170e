import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';
import { keyOfPeer, type SequenceId } from './peer-queue.ts';

/** A header that other platforms ignore. A gateway answers with it too, to say that it drops duplicates. */
export const SEQUENCE_HEADER = 'midge-stamp';
const REMEMBERED_RUNS = 16;
const LAST_SEEN = defineTable<[run: number, number: number][]>('bridge-stamps');

export const sequenceHeader = ({ run, number }: SequenceId): string => `${SEQUENCE_HEADER}: ${run} ${number}\r\n`;

export function parseSequence(header: unknown): SequenceId | undefined {
  const [, run, number] = /^(\d{1,10}) (\d{1,15})$/.exec(String(header)) ?? [];
  return run === undefined ? undefined : { run: Number(run), number: Number(number) };
}

/** Recognises a message that a peer sends again, by the highest number seen in each of its latest runs. */
export class DuplicateFilter {
  static async open(journal: Journal, peer: string): Promise<DuplicateFilter> {
    const row = LAST_SEEN.at(subkey(keyOfPeer(peer), ''));
    const lastByRun = new Map(await row.get(journal));
    const save = row.saver(journal, () => [...lastByRun]);
    return new DuplicateFilter(lastByRun, save);
  }

  private constructor(
    private readonly lastByRun: Map<number, number>,
    private readonly save: () => void,
  ) {}

  has({ run, number }: SequenceId): boolean {
    return number <= (this.lastByRun.get(run) ?? 0);
  }

  add({ run, number }: SequenceId): void {
    keepLatest(this.lastByRun.set(run, number), REMEMBERED_RUNS);
    this.save();
  }
}
