import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { folderOf, type Stamp } from './peer-queue.ts';

/** A header that other platforms ignore. A gateway answers with it too, to say that it takes no message twice. */
export const STAMP_HEADER = 'midge-stamp';
const REMEMBERED_RUNS = 16;

export const stampLine = ({ run, number }: Stamp): string => `${STAMP_HEADER}: ${run} ${number}\r\n`;

export function parseStamp(header: unknown): Stamp | undefined {
  const [, run, number] = /^(\d{1,10}) (\d{1,15})$/.exec(String(header)) ?? [];
  return run === undefined ? undefined : { run: Number(run), number: Number(number) };
}

/** How far each of a peer's latest runs has got, so that a message which it sends again is known. */
export class Stamps {
  static async open(journal: Journal, peer: string): Promise<Stamps> {
    const key = `bridge-stamps/${folderOf(peer)}`;
    const stored = await journal.get(key);
    return new Stamps(journal, key, new Map(stored ? decodeStored<[number, number][]>(stored) : []));
  }

  private constructor(
    private readonly journal: Journal,
    private readonly key: string,
    private readonly lastByRun: Map<number, number>,
  ) {}

  has({ run, number }: Stamp): boolean {
    return number <= (this.lastByRun.get(run) ?? 0);
  }

  add({ run, number }: Stamp): void {
    const { lastByRun } = this;
    keepLatest(lastByRun.set(run, number), REMEMBERED_RUNS);
    this.journal.put(this.key, () => encodeCbor([...lastByRun]));
  }
}
