import { addressOn, GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { MINUTE } from '../../../runtime/base/units.ts';
import type { Manifest } from '../../../runtime/bundle/manifest.ts';
import type { Frame } from '../../../runtime/fipa/sl.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { AgentLocator } from '../deploy/agent-locator.ts';
import type { BundleStore } from '../deploy/bundle-store.ts';
import { descriptionOf } from './descriptions.ts';
import type { Platform } from './platform.ts';

const RETRY_AFTER = 5 * MINUTE;

/** One agent, as the AMS or the DF describes it. */
export interface Entry {
  readonly agent: string;
  readonly description: Frame;
  /** If given, an agent of another platform finds the entry only if these rules accept it. */
  readonly accept?: readonly string[];
}

export type EntryChange = [before: Entry | undefined, after: Entry | undefined];

type Listing = Pick<Manifest, 'services' | 'accept'>;

/** The fleet's agents and what they offer. That is read from the gateway's own bundles, so no link carries it. */
export class Catalog {
  /** The running agents that list services. */
  readonly entries = new Map<string, Entry>();
  readonly changed = new Emitter<EntryChange>();
  readonly #listings = new Map<string, Listing>();
  /** Set while some bundle could not be read. Its agents list no services until then. */
  readonly #retry: Alarm;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly bundles: BundleStore,
    private readonly locator: AgentLocator,
    private readonly platform: Platform,
  ) {
    this.#retry = new Alarm(node.services.clock, () => {
      for (const [address, status] of this.agents()) if (this.#isUnread(status)) void this.review(GATEWAY, address);
    });
  }

  *agents(): Generator<[address: string, AgentStatus, Listing | undefined]> {
    const own = { name: GATEWAY, agents: this.node.host.list() };
    for (const { name, agents } of [own, ...this.fleet.members])
      for (const status of agents.values())
        if (!status.parked) yield [addressOn(name, status.name), status, this.#listings.get(status.bundle)];
  }

  /** Describes every agent afresh, without `changed`. Descriptions hold the platform's name and address. */
  async rebuild(): Promise<void> {
    for (const [address, status] of this.agents()) {
      if (this.#isUnread(status)) await this.#read(status.bundle);
      const entry = this.#entryOf(address, status);
      if (entry) this.entries.set(address, entry);
    }
  }

  /** An agent has come, gone or changed. */
  async review(node: string, name: string): Promise<void> {
    const address = addressOn(node, name);
    const statusNow = (): AgentStatus | undefined => this.locator.statusOf(address);
    const status = statusNow();
    if (status && this.#isUnread(status)) await this.#read(status.bundle);
    this.#set(address, this.#entryOf(address, statusNow()));
  }

  acceptOf(address: string): readonly string[] {
    return this.#listings.get(this.locator.statusOf(address)?.bundle ?? '')?.accept ?? [];
  }

  forget(node: string): void {
    for (const address of this.entries.keys()) if (nodeOf(address) === node) this.#set(address, undefined);
  }

  close(): void {
    this.#retry.clear();
  }

  #set(address: string, entry: Entry | undefined): void {
    const before = this.entries.get(address);
    if (JSON.stringify(before) === JSON.stringify(entry)) return;
    if (entry) this.entries.set(address, entry);
    else this.entries.delete(address);
    this.changed.emit(before, entry);
  }

  #isUnread({ bundle }: AgentStatus): boolean {
    return !this.#listings.has(bundle) && this.bundles.has(bundle);
  }

  async #read(bundle: string): Promise<void> {
    try {
      const { services = [], accept } = (await this.bundles.get(bundle)).manifest;
      this.#listings.set(bundle, { services, accept });
    } catch (error) {
      if (this.#retry.isSet) return;
      this.node.notice(`the directory cannot read bundle ${bundle}, and will try again: ${messageOf(error)}`);
      this.#retry.set(RETRY_AFTER);
    }
  }

  #entryOf(agent: string, status: AgentStatus | undefined): Entry | undefined {
    const isRunning = status && !status.parked && status.phase !== 'stopped' && status.phase !== 'concluded';
    const listing = isRunning && this.#listings.get(status.bundle);
    if (!listing || listing.services.length === 0) return undefined;
    const description = descriptionOf(this.platform.identifierOf(agent), agent, listing.services);
    return { agent, description, accept: listing.accept };
  }
}
