import { addressOn, nameOn, nodeOf } from '../../acl/address.ts';
import type { TravelLimits } from '../../bundle/travel-limits.ts';
import { toHex } from '../../encoding/bytes.ts';
import type { Agent } from '../../host/agent.ts';
import type { Deployment } from '../../host/deployment.ts';
import type { Host } from '../../host/host.ts';
import { Retries } from '../../host/retries.ts';
import type { Services } from '../../host/services.ts';
import { BYTES, RECORD } from '../../store/codec.ts';
import { MemoryTable } from '../../store/memory-table.ts';
import { defineTable } from '../../store/table.ts';
import { CodeCache } from './code-cache.ts';
import { HeldMail } from './held-mail.ts';
import type { AgentSnapshot } from './snapshot.ts';
import type { Cause, Entry, MigrationMetadata, NodeStep } from './steps.ts';
import { AgentTransfer } from './transfer.ts';

/* `luggage` is an agent's snapshot and `passport` its migration metadata, as the store and the wire name them. */

/** An agent that is frozen here, as plain data, until the gateway says where it is to run. */
export type FrozenAgent = { readonly luggage: AgentSnapshot } & (
  | /** It has left. Mail that still comes for it from the gateway goes back. */ {
      readonly stage: 'departed';
      /** The epoch of the move for which the gateway has asked for its code. */
      readonly owesCodeFor?: number;
      readonly deployment: Deployment;
    }
  | /** The gateway has offered it to this node, which has not checked it yet. */ {
      readonly stage: 'offered';
      readonly epoch: number;
      readonly cause: Cause;
      readonly code?: Uint8Array | 'asked';
    }
  | /** This node has promised to take it. `entry` is the gateway's go-ahead. */ {
      readonly stage: 'expected';
      readonly deployment: Deployment;
      readonly entry?: Entry;
    }
);

export type PendingDeparture = {
  /** Null if the agent is to end. */
  readonly to: string | null;
  readonly cause: Cause;
  readonly timeout: number;
  readonly limits?: TravelLimits;
  readonly hasRunLastHooks?: true;
};

/** An agent that is on this node in the course of a journey, or is about to leave it. */
export type HostedAgent = { readonly passport?: MigrationMetadata; readonly leave?: PendingDeparture };

/** How an agent that has left this node, its home, was deployed here. */
export type Absence = { readonly pinned: boolean; readonly bundle?: string };

/** How a node reaches the gateway's migration coordinator. On the gateway itself it is a plain call. */
export interface MigrationLink {
  tell(step: NodeStep, lane: number): void;
  /** The lanes, other than that of the steps, in which messages for the gateway may still be on their way. */
  busyLanes(): number[];
  /** For each lane, the number of the next message from the gateway. */
  taken(): number[];
  /** Whether an agent of this node is known to be elsewhere, though it never left from here. */
  isAbroad?(address: string): boolean;
}

const FROZEN = defineTable<FrozenAgent>('passage', { codec: RECORD, keptTwice: true });
const HOSTED = defineTable<HostedAgent>('stay', { codec: RECORD, keptTwice: true });
const AWAY = defineTable<Absence>('away', { codec: RECORD, keptTwice: true });
const HELD_MAIL = defineTable('passage-mail', { codec: BYTES });

/** All that a node stores about moves, by agent's address. */
export class MigrationRecords {
  readonly frozen: MemoryTable<FrozenAgent>;
  readonly hosted: MemoryTable<HostedAgent>;
  /** Agents whose home is here, and which are elsewhere. */
  readonly away: MemoryTable<Absence>;
  /** `older` mail has come from the gateway, `newer` mail from this node. */
  readonly mail: HeldMail;
  readonly code: CodeCache;
  /** Agents that are being taken out of the host or put into it. Status reports leave them out. */
  readonly inTransfer = new Set<string>();
  readonly transfer: AgentTransfer;
  readonly #retries: Retries;
  #link: MigrationLink | undefined;

  constructor(
    readonly services: Services,
    readonly host: Host,
  ) {
    const { journal } = services;
    this.transfer = new AgentTransfer(host.components);
    this.#retries = new Retries(services, async (job) => job());
    this.frozen = new MemoryTable(journal, FROZEN);
    this.hosted = new MemoryTable(journal, HOSTED);
    this.away = new MemoryTable(journal, AWAY);
    this.mail = new HeldMail(journal, HELD_MAIL);
    this.code = new CodeCache(services, host.components.apps, (id) =>
      this.frozen.values().some(({ luggage }) => toHex(luggage.bundle) === id),
    );
  }

  async restore(): Promise<void> {
    for (const part of [this.frozen, this.hosted, this.away, this.mail, this.code]) await part.restore();
  }

  get isLinked(): boolean {
    return this.#link !== undefined;
  }

  get link(): MigrationLink {
    if (!this.#link) throw new Error('mobility has no link to the gateway. Call `connect` before the node boots.');
    return this.#link;
  }

  set link(link: MigrationLink) {
    this.#link = link;
  }

  /** The host knows an agent by its name at home, and by its whole address elsewhere. */
  nameOf(address: string): string {
    return nameOn(this.services.node, address);
  }

  addressOf(name: string): string {
    return addressOn(this.services.node, name);
  }

  /** Whether the agent's address does not say where its mail goes. */
  isDisplaced(address: string): boolean {
    const { frozen, away } = this;
    return (
      (frozen.size > 0 && frozen.has(address)) ||
      (away.size > 0 && away.has(address)) ||
      this.isVisiting(address) ||
      this.#link?.isAbroad?.(address) === true
    );
  }

  isVisiting(address: string): boolean {
    return this.hosted.size > 0 && this.hosted.has(address) && nodeOf(address) !== this.services.node;
  }

  agentAt(address: string): Agent | undefined {
    return this.host.components.agents.get(this.nameOf(address));
  }

  /** Runs `job` while no turn is under way, with the agent in `inTransfer`. */
  withTransfer(address: string, job: () => Promise<void>): void {
    this.retry(address, () =>
      this.host.exclusively(async () => {
        this.inTransfer.add(address);
        try {
          await job();
        } finally {
          this.inTransfer.delete(address);
        }
      }),
    );
  }

  /** Runs `job` until it works. Nothing else would take up a move that a failed read has cut short. */
  retry(address: string, job: () => Promise<void>): void {
    this.#retries.run(`the move of ${address}`, job);
  }

  close(): void {
    this.#retries.close();
  }
}
