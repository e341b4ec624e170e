import { sha256 } from '@noble/hashes/sha2.js';
import { nodeOf } from '../../../runtime/acl/address.ts';
import { toHex, utf8 } from '../../../runtime/encoding/bytes.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import type { StoredTable } from '../../../runtime/store/table.ts';
import { Exception } from './management.ts';

const MAX_ROWS_PER_NODE = 1000;

/** An id may be long, and need not be ASCII. */
const keyOf = (id: string): string => toHex(sha256(utf8(id)));

/** Stored rows that belong to agents, with a quota for each node or platform. */
export class AgentTable<Row extends { readonly agent: string }> {
  readonly rows = new Map<string, Row>();

  constructor(
    private readonly journal: Journal,
    private readonly table: StoredTable<Row & { readonly id: string }>,
  ) {}

  async restore(isKept: (agent: string) => boolean): Promise<void> {
    for await (const [, row] of this.table.scan(this.journal)) {
      if (isKept(row.agent)) this.rows.set(row.id, row);
      else this.delete(row.id);
    }
  }

  set(id: string, row: Row): void {
    const onSameNode = [...this.rows.values()].filter(({ agent }) => nodeOf(agent) === nodeOf(row.agent));
    if (onSameNode.length >= MAX_ROWS_PER_NODE && !this.rows.has(id))
      throw new Exception('failure', ['internal-error', `${nodeOf(row.agent)} may have ${MAX_ROWS_PER_NODE} entries.`]);
    this.rows.set(id, row);
    this.table.put(this.journal, keyOf(id), { ...row, id });
  }

  delete(id: string): void {
    this.rows.delete(id);
    this.table.delete(this.journal, keyOf(id));
  }
}
