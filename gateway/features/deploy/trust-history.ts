import { MidgeError } from '../../../runtime/base/errors.ts';
import { formatSize, KiB } from '../../../runtime/base/units.ts';
import { follow, readTrustList, type TrustList, trusting } from '../../../runtime/bundle/trust-list.ts';
import { sameBytes } from '../../../runtime/encoding/bytes.ts';
import { BYTES } from '../../../runtime/store/codec.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { defineTable } from '../../../runtime/store/table.ts';

export const TRUST_LISTS = defineTable('trust-list', { codec: BYTES, keptTwice: true });

/** The latest list and all that change the root must fit one message to the smallest device. */
const LARGEST_CATCH_UP = 64 * KiB;

/** Every trust list that the fleet's root has signed. The first is number 1, and none is skipped. */
export class TrustHistory {
  readonly documents: Uint8Array[] = [];
  current: TrustList;
  /** The numbers of the lists that name a new root. */
  #handovers: number[] = [];

  constructor(
    private readonly journal: Journal,
    rootKey: Uint8Array,
  ) {
    this.current = trusting(rootKey);
  }

  /** @returns whether it is whole. A list that was lost to damage ends it, since each is verified by those before it. */
  async restore(): Promise<boolean> {
    const stored: [number, Uint8Array][] = [];
    for await (const row of TRUST_LISTS.scanNumbered(this.journal)) stored.push(row);
    const unbroken = stored.filter(([number], index) => number === index + 1);
    this.#append(unbroken.map(([, document]) => new Uint8Array(document)));
    return unbroken.length === stored.length;
  }

  /** Takes a history that continues this one. A fork is refused, since it would silently undo somebody's change. */
  extend(history: readonly Uint8Array[]): void {
    const known = this.documents.length;
    const branch = history
      .slice(0, known)
      .findIndex((list, index) => !sameBytes(list, this.documents[index] as Uint8Array));
    if (branch >= 0) {
      throw new MidgeError(
        'conflict',
        `the gateway has another list number ${branch + 1}. Pull its lists, and make the change again.`,
      );
    }
    const fresh = history.slice(known);
    this.#append(fresh);
    for (const [index, document] of fresh.entries()) TRUST_LISTS.put(this.journal, known + index + 1, document);
  }

  /** What takes a node from that list to the current one: each handover of the root, and the latest. */
  catchUp(from: number): Uint8Array[] {
    const numbers = new Set([...this.#handovers, this.current.number].filter((number) => number > from));
    return [...numbers].map((number) => this.documents[number - 1] as Uint8Array);
  }

  #append(fresh: readonly Uint8Array[]): void {
    const documents = [...this.documents, ...fresh];
    const handovers = [...this.#handovers];
    let list = this.current;
    for (const document of fresh) {
      const { number, root } = readTrustList(document);
      if (number !== list.number + 1)
        throw new MidgeError('conflict', `expected trust list ${list.number + 1}, not ${number}.`);
      if (!sameBytes(root, list.root)) handovers.push(number);
      list = follow(list, [document]);
    }
    const size = [...handovers, list.number].reduce((sum, number) => sum + (documents[number - 1]?.length ?? 0), 0);
    if (size > LARGEST_CATCH_UP) {
      throw new MidgeError(
        'too-large',
        `a device would need ${formatSize(size)} of lists; the limit is ${formatSize(LARGEST_CATCH_UP)}.`,
      );
    }
    this.documents.push(...fresh);
    this.#handovers = handovers;
    this.current = list;
  }
}
