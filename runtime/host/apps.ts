import { MidgeError } from '../base/errors.ts';
import { type Bundle, checkSuits, verifyBundle } from '../bundle/bundle.ts';
import { checkRights, follow, type TrustList } from '../bundle/trust-list.ts';
import { sameBytes } from '../encoding/bytes.ts';
import type { Program } from '../engine/program.ts';
import { BYTES } from '../store/codec.ts';
import { defineTable, defineValue } from '../store/table.ts';
import { LOST_BUNDLE } from './deployment.ts';
import type { Extensions, HostEvents } from './extension.ts';
import type { Services } from './services.ts';
import type { StorageBudget } from './storage.ts';

/** By bundle id. */
const BUNDLES = defineTable('bundle', { codec: BYTES, lostRow: 'a bundle' });
const TRUST = defineValue<TrustList>('trust', { spare: true });

/** A bundle that has been checked and loaded. Any number of agents may run it. */
export interface App extends Pick<Bundle, 'id' | 'publisher' | 'manifest' | 'draft'> {
  readonly program: Program;
}

/** The bundles on a node: which may run here, which are stored, and which are loaded. */
export class Apps {
  trust: TrustList;
  readonly #loaded = new Map<string, Promise<App>>();
  readonly #stored = new Map<string, { users: number; bytes: number }>();
  /** One bundle is often installed under many names, and checking its signature takes longer than all the rest. */
  #lastVerified: Bundle | undefined;

  constructor(
    private readonly services: Services,
    private readonly storage: StorageBudget,
    private readonly events: HostEvents,
    private readonly extensions: Extensions,
  ) {
    this.trust = services.trust;
  }

  async restore(): Promise<void> {
    this.trust = (await TRUST.get(this.services.journal)) ?? this.trust;
  }

  /** @returns whether any of these signed lists is newer than the one held */
  followTrust(documents: readonly Uint8Array[]): boolean {
    const trust = follow(this.trust, documents);
    if (trust === this.trust) return false;
    this.trust = trust;
    this.#lastVerified = undefined;
    TRUST.put(this.services.journal, trust);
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
    if (agent.includes('@')) {
      if (this.extensions.asVisitor) return this.extensions.asVisitor(app);
      throw new MidgeError('denied', `${this.services.node} takes no visitors.`);
    }
    this.events.admitting.emit(app.manifest);
    return app;
  }

  load(bundle: Bundle): Promise<App> {
    return this.#cached(bundle.id, () => this.#compile(bundle));
  }

  /** The disk is no more trusted than the link: the signature is checked again. */
  async loadStored(id: string): Promise<App> {
    const app = await this.#cached(id, async () => {
      const bytes = await BUNDLES.get(this.services.journal, id);
      const bundle = bytes && this.verify(bytes);
      if (bundle?.id !== id)
        throw new MidgeError('bad-bundle', `${LOST_BUNDLE}. A gateway that deployed it sends it again.`);
      return this.#compile(bundle);
    });
    // It may have been loaded under an earlier trust list.
    if (this.trust.number > 0) checkRights(this.trust, app);
    return app;
  }

  /** The unchecked bytes of a stored bundle whose id has this prefix. */
  async find(idPrefix: string): Promise<Uint8Array | undefined> {
    const id = [...this.#stored.keys()].find((candidate) => candidate.startsWith(idPrefix));
    return id === undefined ? undefined : BUNDLES.get(this.services.journal, id);
  }

  has(id: string): boolean {
    return this.#stored.has(id);
  }

  /** How many bytes would be free if a bundle lost one user. */
  freedBy(id: string): number {
    const stored = this.#stored.get(id);
    return stored?.users === 1 ? stored.bytes : 0;
  }

  /** Counts a user of a stored bundle at boot, when its size is not known yet. */
  async adopt(id: string): Promise<void> {
    if (!this.#stored.has(id)) this.#account(id, (await BUNDLES.get(this.services.journal, id))?.length ?? 0);
    this.share(id);
  }

  /** Counts one more user of a stored bundle. */
  share(id: string): void {
    (this.#stored.get(id) as { users: number }).users++;
  }

  /** @param rewrites stores the bytes even if they should be there already, since they may be damaged */
  retain({ id, bytes }: Bundle, rewrites: boolean): void {
    if (rewrites || !this.#stored.has(id)) BUNDLES.put(this.services.journal, id, bytes);
    if (!this.#stored.has(id)) this.#account(id, bytes.length);
    this.share(id);
  }

  release(id: string): void {
    const stored = this.#stored.get(id);
    if (!stored || --stored.users > 0) return;
    BUNDLES.delete(this.services.journal, id);
    this.storage.used -= stored.bytes;
    this.#stored.delete(id);
    this.unloadIfUnused(id);
  }

  unloadIfUnused(id: string): void {
    if (!this.#stored.has(id)) this.#loaded.delete(id);
  }

  #account(id: string, bytes: number): void {
    this.#stored.set(id, { users: 0, bytes });
    this.storage.used += bytes;
  }

  #cached(id: string, load: () => Promise<App>): Promise<App> {
    const app = this.#loaded.get(id) ?? load();
    if (!this.#loaded.has(id)) app.catch(() => this.#loaded.delete(id));
    this.#loaded.set(id, app);
    return app;
  }

  async #compile({ id, publisher, manifest, draft, code }: Bundle): Promise<App> {
    const { engine, time, guests } = this.services;
    return {
      id,
      publisher,
      manifest,
      draft,
      program: await engine.load({ code, memory: manifest.memory, guests }, () => time.now()),
    };
  }
}
