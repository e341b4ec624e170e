import { type Bundle, fingerprintOf, verifyBundle } from '../bundle/bundle.ts';
import type { Manifest } from '../bundle/manifest.ts';
import { compareVersions } from '../bundle/version.ts';
import { sameBytes } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Program } from '../engine/program.ts';
import { MidgeError } from '../errors.ts';
import { formatSize } from '../units.ts';
import type { Deployment } from './agent.ts';
import { loadTimeZones } from './daily.ts';
import type { Services } from './services.ts';

/** A bundle that has been checked and loaded. Any number of agents may run it. */
export interface App {
  readonly id: string;
  readonly publisher: Uint8Array;
  readonly manifest: Manifest;
  readonly program: Program;
}

/** The newest version of an app, from one publisher, that has run here. It outlives the app. */
type Floor = Pick<Deployment, 'version' | 'bundle'>;

const floorKey = ({ manifest, publisher }: Pick<App, 'manifest' | 'publisher'>): string =>
  `floor/${manifest.name}/${fingerprintOf(publisher)}`;

/** The bundles on a node: which may run here, which are stored, and which are loaded. */
export class Apps {
  storedBytes = 0;
  readonly #loaded = new Map<string, Promise<App>>();
  readonly #stored = new Map<string, { users: number; bytes: number }>();
  /** One bundle is often installed under many names, and checking its signature takes longer than all the rest. */
  #lastVerified: Bundle | undefined;

  constructor(private readonly services: Services) {}

  /** Checks the signature, and that this node can give what the manifest asks for. */
  verify(bytes: Uint8Array): Bundle {
    const { trusted, profile, drivers } = this.services;
    const last = this.#lastVerified;
    if (last && sameBytes(last.bytes, bytes) && trusted.some((key) => sameBytes(key, last.publisher))) return last;
    const bundle = verifyBundle(new Uint8Array(bytes), trusted, profile.bundle);
    const { name, profiles, memory, grants } = bundle.manifest;
    if (!profiles.includes(profile.name)) {
      throw new MidgeError(
        'denied',
        `${name} is signed for ${profiles.join(' and ')}, and this node is a ${profile.name}.`,
      );
    }
    if (memory > profile.heap) {
      throw new MidgeError(
        'too-large',
        `${name} needs ${formatSize(memory)}; a ${profile.name} has ${formatSize(profile.heap)}.`,
      );
    }
    for (const [kind, direction, pin = '*'] of grants.map((grant) => grant.split(':'))) {
      if (kind !== 'io' || pin.includes('*') || drivers?.has(direction as 'read' | 'write', pin)) continue;
      throw new MidgeError('not-found', `${name} needs to ${direction} "${pin}", which this node does not have.`);
    }
    this.#lastVerified = bundle;
    return bundle;
  }

  /** Refuses a bundle that is older than one that has run here, so that a fixed fault cannot be brought back. */
  async checkIsNewest(bundle: Bundle, running: Floor | undefined, mayReuseVersion: boolean): Promise<void> {
    const stored = await this.services.journal.get(floorKey(bundle));
    const { name, version } = bundle.manifest;
    for (const floor of [running, stored && decodeStored<Floor>(stored)]) {
      if (!floor || floor.bundle === bundle.id) continue;
      const order = compareVersions(version, floor.version);
      if (order > 0 || (order === 0 && mayReuseVersion)) continue;
      const cause =
        order < 0 ? `is older than ${floor.version}, which has` : 'differs from the one of that version that has';
      throw new MidgeError('conflict', `${name} ${version} ${cause} run here. Raise "version" in agent.json.`);
    }
  }

  load(bundle: Bundle): Promise<App> {
    return this.#cached(bundle.id, () => this.#compile(bundle));
  }

  /** The disk is no more trusted than the link: the signature is checked again. */
  loadStored(id: string): Promise<App> {
    return this.#cached(id, async () => {
      const bytes = await this.services.journal.get(`bundle/${id}`);
      const bundle = bytes && this.verify(bytes);
      if (bundle?.id !== id)
        throw new MidgeError('bad-bundle', 'its stored bundle is missing or replaced. Deploy it again.');
      return this.#compile(bundle);
    });
  }

  /** Counts an agent found at boot as a user of its stored bundle. */
  async adopt(id: string): Promise<void> {
    if (!this.#stored.has(id)) this.#account(id, (await this.services.journal.get(`bundle/${id}`))?.length ?? 0);
    (this.#stored.get(id) as { users: number }).users++;
  }

  /** @param rewrites stores the bytes even if they should be there already, since they may be damaged */
  retain(bundle: Bundle, rewrites: boolean, raisesFloor: boolean): void {
    const { journal } = this.services;
    if (rewrites || !this.#stored.has(bundle.id)) {
      const floor: Floor = { version: bundle.manifest.version, bundle: bundle.id };
      journal.put(`bundle/${bundle.id}`, bundle.bytes);
      if (raisesFloor) journal.put(floorKey(bundle), encodeCbor(floor));
    }
    if (!this.#stored.has(bundle.id)) this.#account(bundle.id, bundle.bytes.length);
    (this.#stored.get(bundle.id) as { users: number }).users++;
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

  async #compile({ id, publisher, manifest, code }: Bundle): Promise<App> {
    const { engine, time } = this.services;
    if (/\.at\([^()]*,/.test(code)) loadTimeZones();
    return { id, publisher, manifest, program: await engine.load({ code, memory: manifest.memory }, () => time.now()) };
  }
}
