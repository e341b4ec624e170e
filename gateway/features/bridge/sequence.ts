import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { folderOf, type SequenceId } from './peer-queue.ts';

/** A header that other platforms ignore. A gateway answers with it too, to say that it drops duplicates. */
export const SEQUENCE_HEADER = 'midge-stamp';
const REMEMBERED_RUNS = 16;

export const sequenceHeader = ({ run, number }: SequenceId): string => `${SEQUENCE_HEADER}: ${run} ${number}\r\n`;

export function parseSequence(header: unknown): SequenceId | undefined {
  const [, run, number] = /^(\d{1,10}) (\d{1,15})$/.exec(String(header)) ?? [];
  return run === undefined ? undefined : { run: Number(run), number: Number(number) };
}

/** Recognises a message that a peer sends again, by the highest number seen in each of its latest runs. */
export class DuplicateFilter {
  static async open(journal: Journal, peer: string): Promise<DuplicateFilter> {
    const key = `bridge-stamps/${folderOf(peer)}`;
    const stored = await journal.get(key);
    return new DuplicateFilter(journal, key, new Map(stored ? decodeStored<[number, number][]>(stored) : []));
  }

  private constructor(
    private readonly journal: Journal,
    private readonly key: string,
    private readonly lastByRun: Map<number, number>,
  ) {}

  has({ run, number }: SequenceId): boolean {
    return number <= (this.lastByRun.get(run) ?? 0);
  }

  add({ run, number }: SequenceId): void {
    const { lastByRun } = this;
    keepLatest(lastByRun.set(run, number), REMEMBERED_RUNS);
    this.journal.put(this.key, () => encodeCbor([...lastByRun]));
  }
}
