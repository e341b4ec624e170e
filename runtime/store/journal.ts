import type { Clock } from '../base/clock.ts';
import { MidgeError } from '../base/errors.ts';
import { LOSSES, type Loss } from './damage.ts';
import { GroupCommit } from './group-commit.ts';
import { type Reader, readerOf } from './reader.ts';
import type { Row, Store } from './store.ts';
import { defineValue } from './table.ts';

/** The version of everything that a node stores. */
const CURRENT_FORMAT = 2;
const FORMAT = defineValue<number>('format');

export type Writer = Pick<GroupCommit, 'put' | 'delete'>;

/** A node's view of its partition of the store. Read and write it through tables. */
export class Journal extends GroupCommit implements Reader {
  static async open(store: Store, partition: string, clock: Clock): Promise<Journal> {
    const disk = readerOf(store, partition);
    const format = await readFormat(disk);
    const epoch = await store.claim(partition);
    const journal = new Journal(
      disk,
      await LOSSES.get(disk),
      (writes) => store.commit(partition, epoch, writes),
      clock,
    );
    if (format !== CURRENT_FORMAT) FORMAT.put(journal, CURRENT_FORMAT);
    return journal;
  }

  private constructor(
    private readonly disk: Reader,
    /** What a repair of the store could not save. Undefined if there is no repair to report. */
    public losses: readonly Loss[] | undefined,
    ...committing: ConstructorParameters<typeof GroupCommit>
  ) {
    super(...committing);
  }

  /** Sees writes that are not committed yet. */
  async get(key: string): Promise<Uint8Array | undefined> {
    const write = this.uncommitted(key);
    return write ? write[1] : this.disk.get(key);
  }

  pages(prefix: string, after: string): AsyncIterable<readonly Row[]> {
    return this.disk.pages(prefix, after);
  }

  /** Call it once the repair has been reported. */
  forgetLosses(): void {
    this.losses = undefined;
    LOSSES.delete(this);
  }
}

/** Rejects if the data is of a later format than this release knows. */
export async function readFormat(reader: Reader): Promise<number | undefined> {
  const format = await FORMAT.get(reader);
  if (format === undefined || format <= CURRENT_FORMAT) return format;
  throw new MidgeError('storage', 'this data was written by a newer release. Upgrade Midge to open it.');
}
