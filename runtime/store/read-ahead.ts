import type { Reader } from './reader.ts';
import type { Row } from './store.ts';

/**
 * Reads each table once for all owners, so that a fleet starts in a few queries and not six for each device.
 * It serves only `table.get(reader, owner)` and whole scans of `table.under(owner)`.
 */
export class ReadAhead implements Reader {
  readonly #tables = new Map<string, Map<string, Row[]>>();

  constructor(private readonly source: Reader) {}

  async get(key: string): Promise<Uint8Array | undefined> {
    return (await this.#rowsOf(key))[0]?.[1];
  }

  async *pages(prefix: string): AsyncIterable<Row[]> {
    yield await this.#rowsOf(prefix);
  }

  async #rowsOf(path: string): Promise<Row[]> {
    const [table = '', owner = ''] = path.split('/');
    return (this.#tables.get(table) ?? (await this.#read(table))).get(owner) ?? [];
  }

  async #read(table: string): Promise<Map<string, Row[]>> {
    const owners = new Map<string, Row[]>();
    for await (const page of this.source.pages(`${table}/`, '')) {
      for (const row of page) {
        const [, owner = ''] = row[0].split('/', 2);
        const rows = owners.get(owner) ?? [];
        owners.set(owner, rows);
        rows.push(row);
      }
    }
    this.#tables.set(table, owners);
    return owners;
  }
}
