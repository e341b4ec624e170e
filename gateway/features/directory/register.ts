import { sha256 } from '@noble/hashes/sha2.js';
import { nodeOf } from '../../../runtime/acl/address.ts';
import { toHex, utf8 } from '../../../runtime/encoding/bytes.ts';
import { decodeStored, encodeStored } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { Exception } from './management.ts';

const MOST_A_NODE = 1000;

/** Durable rows that agents have asked for, with a quota for each node or platform. */
export class Register<Row extends { readonly agent: string }> {
  readonly rows = new Map<string, Row>();

  constructor(
    private readonly journal: Journal,
    private readonly prefix: string,
  ) {}

  /** @param isKept whether its agent still has a way here */
  async restore(isKept: (agent: string) => boolean): Promise<void> {
    for await (const [, bytes] of this.journal.scan(this.prefix)) {
      const row = decodeStored<Row & { id: string }>(bytes);
      if (isKept(row.agent)) this.rows.set(row.id, row);
      else this.delete(row.id);
    }
  }

  set(id: string, row: Row): void {
    const neighbours = [...this.rows.values()].filter(({ agent }) => nodeOf(agent) === nodeOf(row.agent));
    if (neighbours.length >= MOST_A_NODE && !this.rows.has(id))
      throw new Exception('failure', ['internal-error', `${nodeOf(row.agent)} may have ${MOST_A_NODE} entries.`]);
    this.rows.set(id, row);
    this.journal.put(this.#keyOf(id), encodeStored({ ...row, id }));
  }

  delete(id: string): void {
    this.rows.delete(id);
    this.journal.delete(this.#keyOf(id));
  }

  #keyOf(id: string): string {
    return this.prefix + toHex(sha256(utf8(id)));
  }
}
