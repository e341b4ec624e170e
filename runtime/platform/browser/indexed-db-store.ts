import { type DBSchema, type IDBPDatabase, openDB, unwrap } from 'idb';
import { staleEpoch } from '../../store/memory-store.ts';
import { PAST_ALL_KEYS, type Row, type Store, type Write } from '../../store/store.ts';

interface Schema extends DBSchema {
  epochs: { key: string; value: number };
  rows: { key: [partition: string, key: string]; value: Uint8Array };
}

/** By default a browser reports a commit before it is on disk. */
const DURABLE = { durability: 'strict' } as const;

/** A browser's store. Epochs are stored, since every tab can open it. */
export class IndexedDbStore implements Store {
  #connection: Promise<IDBPDatabase<Schema>> | undefined;

  constructor(private readonly name: string) {}

  async claim(partition: string): Promise<number> {
    const { store, done } = (await this.#database()).transaction('epochs', 'readwrite', DURABLE);
    const epoch = ((await store.get(partition)) ?? 0) + 1;
    await Promise.all([store.put(epoch, partition), done]);
    return epoch;
  }

  async get(partition: string, key: string): Promise<Uint8Array | undefined> {
    return (await this.#database()).get('rows', [partition, key]);
  }

  async range(partition: string, prefix: string, after: string, limit: number): Promise<Row[]> {
    const [start, end] = [after < prefix ? prefix : `${after}\0`, prefix + PAST_ALL_KEYS];
    if (start > end) return [];
    const range = IDBKeyRange.bound([partition, start], [partition, end]);
    const { store } = (await this.#database()).transaction('rows');
    const [keys, values] = await Promise.all([store.getAllKeys(range, limit), store.getAll(range, limit)]);
    return keys.map(([, key], index) => [key, values[index] as Uint8Array]);
  }

  async commit(partition: string, epoch: number, writes: readonly Write[]): Promise<void> {
    const transaction = (await this.#database()).transaction(['epochs', 'rows'], 'readwrite', DURABLE);
    const rows = unwrap(transaction.objectStore('rows'));
    const write = async (): Promise<void> => {
      const isStale = (await transaction.objectStore('epochs').get(partition)) !== epoch;
      try {
        if (isStale) throw staleEpoch();
        for (const [key, value] of writes) {
          // A view would be stored with the whole of its buffer.
          if (value) rows.put(value.slice(), [partition, key]);
          else rows.delete([partition, key]);
        }
      } catch (error) {
        // Otherwise the writes before the failure would commit.
        transaction.abort();
        throw error;
      }
    };
    await Promise.all([write(), transaction.done]);
  }

  /** Deletes every row. Epochs stay, so that an earlier writer stays shut out. */
  async erase(): Promise<void> {
    await (await this.#database()).clear('rows');
  }

  async close(): Promise<void> {
    (await this.#connection)?.close();
  }

  /** Safari drops the connections of an app that has been in the background. */
  #database(): Promise<IDBPDatabase<Schema>> {
    const forget = (): void => {
      this.#connection = undefined;
    };
    this.#connection ??= openDB<Schema>(this.name, 1, {
      upgrade(database) {
        database.createObjectStore('epochs');
        database.createObjectStore('rows');
      },
      terminated: forget,
    }).catch((error) => {
      forget();
      throw error;
    });
    return this.#connection;
  }
}
