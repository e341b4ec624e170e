import { MidgeError } from '../base/errors.ts';
import { type Bundle, checkSuits, verifyBundle } from '../bundle/bundle.ts';
import type { Manifest } from '../bundle/manifest.ts';
import { checkRights, follow, type TrustList } from '../bundle/trust-list.ts';
import { sameBytes } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Program } from '../engine/program.ts';
import type { IoUse } from '../features/io/drivers.ts';
import { asVisiting, DEFAULT_VISITORS } from '../features/mobility/visitors.ts';
import { LOST_BUNDLE } from './deployment.ts';
import type { Services } from './services.ts';

/** A bundle that has been checked and loaded. Any number of agents may run it. */
export interface App extends Pick<Bundle, 'id' | 'publisher' | 'manifest' | 'draft'> {
  readonly program: Program;
}

/** The bundles on a node: which may run here, which are stored, and which are loaded. */
export class Apps {
  storedBytes = 0;
  trust: TrustList;
  readonly #loaded = new Map<string, Promise<App>>();
  readonly #stored = new Map<string, { users: number; bytes: number }>();
  /** One bundle is often installed under many names, and checking its signature takes longer than all the rest. */
  #lastVerified: Bundle | undefined;

  constructor(private readonly services: Services) {
    this.trust = services.trust;
  }

  async restore(): Promise<void> {
    const stored = await this.services.journal.get('trust');
    if (stored) this.trust = decodeStored<TrustList>(stored);
  }

  /** @returns whether any of these signed lists was news */
  followTrust(documents: readonly Uint8Array[]): boolean {
    const trust = follow(this.trust, documents);
    if (trust === this.trust) return false;
    this.trust = trust;
    this.#lastVerified = undefined;
    this.services.journal.put('trust', encodeCbor(trust));
    return true;
  }

  /** Checks the signature, and that the bundle suits this node. */
  verify(bytes: Uint8Array): Bundle {
    const { node, profile } = this.services;
    if (this.#lastVerified && sameBytes(this.#lastVerified.bytes, bytes)) return this.#lastVerified;
    const bundle = verifyBundle(new Uint8Array(bytes), this.trust, profile.bundle);
    checkSuits(bundle, node, profile);
    this.#lastVerified = bundle;
    return bundle;
  }

  /** An agent at home must be given all that it asks for. A visitor runs with what this node allows visitors. */
  asRunBy(agent: string, app: App): App {
    const { node, visitors = DEFAULT_VISITORS } = this.services;
    if (agent.includes('@')) return asVisiting(app, node, this.trust, visitors);
    this.checkDrivers(app.manifest);
    return app;
  }

  checkDrivers({ name, grants }: Manifest): void {
    const { drivers } = this.services;
    for (const [kind, direction, pin = '*'] of grants.map((grant) => grant.split(':'))) {
      if (kind !== 'io' || pin.includes('*') || drivers?.has(direction as IoUse, pin)) continue;
      throw new MidgeError(
        'not-found',
        `${name} needs to ${direction} "${pin}", which this node does not have. Name it in the device's --config file.`,
      );
    }
  }

  load(bundle: Bundle): Promise<App> {
    return this.#cached(bundle.id, () => this.#compile(bundle));
  }

  /** The disk is no more trusted than the link: the signature is checked again. */
  async loadStored(id: string): Promise<App> {
    const app = await this.#cached(id, async () => {
      const bytes = await this.services.journal.get(`bundle/${id}`);
      const bundle = bytes && this.verify(bytes);
      if (bundle?.id !== id)
        throw new MidgeError('bad-bundle', `${LOST_BUNDLE}. A gateway that deployed it sends it again.`);
      return this.#compile(bundle);
    });
    // It may have been loaded under an earlier trust list.
    if (this.trust.number > 0) checkRights(this.trust, app);
    return app;
  }

  /** The unchecked bytes of a stored bundle whose id starts so. */
  async find(idPrefix: string): Promise<Uint8Array | undefined> {
    const id = [...this.#stored.keys()].find((candidate) => candidate.startsWith(idPrefix));
    return id === undefined ? undefined : this.services.journal.get(`bundle/${id}`);
  }

  has(id: string): boolean {
    return this.#stored.has(id);
  }

  /** How many bytes would be free if a bundle lost one user. */
  freedBy(id: string): number {
    const stored = this.#stored.get(id);
    return stored?.users === 1 ? stored.bytes : 0;
  }

  /** Counts a user of a stored bundle that was found at boot. */
  async adopt(id: string): Promise<void> {
    if (!this.#stored.has(id)) this.#account(id, (await this.services.journal.get(`bundle/${id}`))?.length ?? 0);
    this.share(id);
  }

  /** Counts one more user of a stored bundle. */
  share(id: string): void {
    (this.#stored.get(id) as { users: number }).users++;
  }

  /** @param rewrites stores the bytes even if they should be there already, since they may be damaged */
  retain({ id, bytes }: Bundle, rewrites: boolean): void {
    if (rewrites || !this.#stored.has(id)) this.services.journal.put(`bundle/${id}`, bytes);
    if (!this.#stored.has(id)) this.#account(id, bytes.length);
    this.share(id);
  }

  release(id: string): void {
    const stored = this.#stored.get(id);
    if (!stored || --stored.users > 0) return;
    this.services.journal.delete(`bundle/${id}`);
    this.storedBytes -= stored.bytes;
    this.#stored.delete(id);
    this.unloadIfUnused(id);
  }

  unloadIfUnused(id: string): void {
    if (!this.#stored.has(id)) this.#loaded.delete(id);
  }

  #account(id: string, bytes: number): void {
    this.#stored.set(id, { users: 0, bytes });
    this.storedBytes += bytes;
  }

  #cached(id: string, load: () => Promise<App>): Promise<App> {
    const app = this.#loaded.get(id) ?? load();
    if (!this.#loaded.has(id)) app.catch(() => this.#loaded.delete(id));
    this.#loaded.set(id, app);
    return app;
  }

  async #compile({ id, publisher, manifest, draft, code }: Bundle): Promise<App> {
    const { engine, time } = this.services;
    return {
      id,
      publisher,
      manifest,
      draft,
      program: await engine.load({ code, memory: manifest.memory }, () => time.now()),
    };
  }
}
