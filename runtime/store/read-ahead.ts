import type { Journal } from './journal.ts';
import type { Row } from './store.ts';

/** Gets the key `KIND/OWNER`, or scans the prefix `KIND/OWNER/`. */
export interface Reader {
  get(key: string): Promise<Uint8Array | undefined>;
  scan(prefix: string): AsyncIterable<Row>;
}

/** Reads each kind of row once for all its owners, so that a fleet starts in a few queries and not six for each device. */
export class ReadAhead implements Reader {
  readonly #kinds = new Map<string, Map<string, Row[]>>();

  constructor(private readonly journal: Pick<Journal, 'scan'>) {}

  async get(key: string): Promise<Uint8Array | undefined> {
    return (await this.#rowsOf(key))[0]?.[1];
  }

  async *scan(prefix: string): AsyncIterable<Row> {
    yield* await this.#rowsOf(prefix);
  }

  async #rowsOf(path: string): Promise<Row[]> {
    const [kind = '', owner = ''] = path.split('/');
    return (this.#kinds.get(kind) ?? (await this.#read(kind))).get(owner) ?? [];
  }

  async #read(kind: string): Promise<Map<string, Row[]>> {
    const owners = new Map<string, Row[]>();
    for await (const [key, value] of this.journal.scan(`${kind}/`)) {
      const [owner = ''] = key.split('/', 1);
      const rows = owners.get(owner) ?? [];
      owners.set(owner, rows);
      rows.push([key.slice(owner.length + 1), value]);
    }
    this.#kinds.set(kind, owners);
    return owners;
  }
}
