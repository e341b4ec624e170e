import { sha256 } from '@noble/hashes/sha2.js';
import { nodeOf } from '../../../runtime/acl/address.ts';
import { toHex, utf8 } from '../../../runtime/encoding/bytes.ts';
import { decodeStored, encodeStored } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { Exception } from './management.ts';

const MAX_ROWS_PER_NODE = 1000;

/** Stored rows that belong to agents, with a quota for each node or platform. */
export class AgentTable<Row extends { readonly agent: string }> {
  readonly rows = new Map<string, Row>();

  constructor(
    private readonly journal: Journal,
    private readonly prefix: string,
  ) {}

  /** @param isKept whether the agent's device or peer still exists */
  async restore(isKept: (agent: string) => boolean): Promise<void> {
    for await (const [, bytes] of this.journal.scan(this.prefix)) {
      const row = decodeStored<Row & { id: string }>(bytes);
      if (isKept(row.agent)) this.rows.set(row.id, row);
      else this.delete(row.id);
    }
  }

  set(id: string, row: Row): void {
    const onSameNode = [...this.rows.values()].filter(({ agent }) => nodeOf(agent) === nodeOf(row.agent));
    if (onSameNode.length >= MAX_ROWS_PER_NODE && !this.rows.has(id))
      throw new Exception('failure', ['internal-error', `${nodeOf(row.agent)} may have ${MAX_ROWS_PER_NODE} entries.`]);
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
