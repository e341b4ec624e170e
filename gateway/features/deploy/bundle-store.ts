import { MidgeError } from '../../../runtime/base/errors.ts';
import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { type Bundle, readBundle } from '../../../runtime/bundle/bundle.ts';
import { traceMapper } from '../../../runtime/bundle/source-map.ts';
import { BASE_ID_BYTES, packBundle } from '../../../runtime/bundle/transfer.ts';
import { concatBytes, fromHex, utf8 } from '../../../runtime/encoding/bytes.ts';
import type { LogLine } from '../../../runtime/host/log-buffer.ts';
import { BYTES } from '../../../runtime/store/codec.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { defineTable } from '../../../runtime/store/table.ts';

/** A bundle as it travels: `form` is its field in the install order. */
export type Transfer = { readonly form: 'packed' | 'delta'; readonly bytes: Uint8Array };

const BUNDLES = defineTable('library', { codec: BYTES });
const SOURCE_MAPS = defineTable('source-map', { codec: BYTES });
const CACHED = 16;

/** The bundles that the gateway deploys. Their source maps stay here, so that devices spend no bytes on them. */
export class BundleStore {
  readonly #ids = new Set<string>();
  readonly #bundles = new Map<string, Promise<Bundle>>();
  readonly #transfers = new Map<string, Promise<Transfer>>();

  constructor(private readonly journal: Journal) {}

  /** @param ids the bundles that are stored */
  restore(ids: Iterable<string>): void {
    for (const id of ids) this.#ids.add(id);
  }

  has(id: string): boolean {
    return this.#ids.has(id);
  }

  add(bundle: Bundle, sourceMap: string | undefined): void {
    // Deploying a bundle again mends a stored copy that could not be read. One that is cached has been read.
    if (!this.#bundles.has(bundle.id)) BUNDLES.put(this.journal, bundle.id, bundle.bytes);
    if (sourceMap) SOURCE_MAPS.put(this.journal, bundle.id, utf8(sourceMap));
    this.#ids.add(bundle.id);
    remember(this.#bundles, bundle.id, Promise.resolve(bundle));
  }

  drop(id: string): void {
    this.#ids.delete(id);
    this.#bundles.delete(id);
    for (const table of [BUNDLES, SOURCE_MAPS]) table.delete(this.journal, id);
  }

  get(id: string): Promise<Bundle> {
    return cached(this.#bundles, id, async () => readBundle(await this.#bytesOf(id)));
  }

  /**
   * The fewest bytes that get a bundle to a node that holds `baseId`: all of it, if the base cannot be read. A whole
   * fleet shares one packing.
   */
  transferOf({ id, bytes }: Bundle, baseId: string | undefined): Promise<Transfer> {
    const whole = (): Promise<Transfer> =>
      cached<Transfer>(this.#transfers, id, async () => ({ form: 'packed', bytes: packBundle(bytes) }));
    if (baseId === undefined || !this.has(baseId)) return whole();
    return cached<Transfer>(this.#transfers, id + baseId, async () => {
      const mark = fromHex(baseId).subarray(0, BASE_ID_BYTES);
      const delta = concatBytes(mark, packBundle(bytes, await this.#bytesOf(baseId)));
      // Deflate seldom gets code down to a tenth, and trying takes longer than making the delta did.
      const isBetter = delta.length < bytes.length / 10 || delta.length < (await whole()).bytes.length;
      return isBetter ? { form: 'delta', bytes: delta } : whole();
    }).catch(whole);
  }

  /** Gives stack traces in the developer's own files and lines. */
  async withSourceLines(lines: readonly LogLine[]): Promise<LogLine[]> {
    const mappers = new Map<string, (text: string) => string>();
    for (const id of new Set(lines.map(({ bundle }) => bundle))) {
      const stored = this.has(id) && (await SOURCE_MAPS.get(this.journal, id));
      if (stored) mappers.set(id, traceMapper(new TextDecoder().decode(stored)));
    }
    return lines.map((line) => ({ ...line, text: mappers.get(line.bundle)?.(line.text) ?? line.text }));
  }

  async #bytesOf(id: string): Promise<Uint8Array> {
    const stored = await BUNDLES.get(this.journal, id);
    if (stored) return new Uint8Array(stored);
    throw new MidgeError('not-found', `the gateway has lost its copy of bundle ${id.slice(0, 8)}. Deploy it again.`);
  }
}

/** A failure is not kept, so the next call tries again. */
function cached<T>(cache: Map<string, Promise<T>>, key: string, make: () => Promise<T>): Promise<T> {
  const known = cache.get(key);
  const value = known ?? make();
  if (!known) value.catch(() => cache.get(key) === value && cache.delete(key));
  remember(cache, key, value);
  return value;
}

function remember<T>(cache: Map<string, T>, key: string, value: T): void {
  cache.delete(key);
  cache.set(key, value);
  keepLatest(cache, CACHED);
}
