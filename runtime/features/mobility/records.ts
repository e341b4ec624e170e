import { addressOn, nameOf, nodeOf } from '../../acl/address.ts';
import { toHex } from '../../encoding/bytes.ts';
import type { Deployment } from '../../host/deployment.ts';
import type { Host } from '../../host/host.ts';
import { Retries } from '../../host/retries.ts';
import type { Services } from '../../host/services.ts';
import { Table } from '../../store/table.ts';
import { CodeCache } from './code-cache.ts';
import { HeldMail } from './held-mail.ts';
import type { TravelLimits } from './limits.ts';
import type { AgentSnapshot } from './snapshot.ts';
import type { Cause, Entry, GatewayStep, MigrationMetadata, NodeStep } from './steps.ts';

/** An agent that is frozen here, as plain data, until the gateway says where it is to live. */
export type Passage = { readonly luggage: AgentSnapshot } & (
  | /** It has left. Mail that still comes for it from the gateway goes back. */ {
      readonly stage: 'departed';
      /** The epoch of the move for which the gateway has asked for its code. */
      readonly owesCodeFor?: number;
      readonly deployment: Deployment;
    }
  | /** It wants to come, and has not been checked yet. */ {
      readonly stage: 'offered';
      readonly epoch: number;
      readonly cause: Cause;
      readonly code?: Uint8Array | 'asked';
    }
  | /** This node has promised to take it, and with `entry` has been told to. */ {
      readonly stage: 'expected';
      readonly deployment: Deployment;
      readonly entry?: Entry;
    }
);

export type Leave = {
  readonly to: string | null;
  readonly cause: Cause;
  readonly timeout: number;
  readonly limits?: TravelLimits;
  readonly hasRunLastHooks?: true;
};

/** About an agent that lives here for now. */
export type Stay = { readonly passport?: MigrationMetadata; readonly leave?: Leave };

/** About an agent that has left this, its home: how it was deployed here. */
export type Absence = { readonly pinned: boolean; readonly bundle?: string };

/** How a node reaches the gateway's register of travellers. On the gateway itself it is a plain call. */
export interface TravelLink {
  tell(step: NodeStep, lane: number): void;
  /** The lanes, other than that of the steps, in which messages for the gateway may still be on their way. */
  busyLanes(): number[];
  /** For each lane, the number of the next message from the gateway. */
  taken(): number[];
  /** Whether an agent of this node is known to be elsewhere, though it never left from here. */
  isAbroad?(address: string): boolean;
}

export type StepOf<Kind> = Extract<GatewayStep, { step: Kind }>;

/** All that a node stores about travel, by agent's address. */
export class MigrationRecords {
  readonly passages: Table<Passage>;
  readonly stays: Table<Stay>;
  /** Agents whose home is here, and which are not. */
  readonly away: Table<Absence>;
  /** `older` mail has come from the gateway, `newer` mail from this node. */
  readonly mail: HeldMail;
  readonly code: CodeCache;
  /** Agents that are being taken out or put in right now. The gateway knows of that without being told. */
  readonly passing = new Set<string>();
  readonly #retries: Retries;

  constructor(
    readonly services: Services,
    readonly host: Host,
    readonly link: TravelLink,
  ) {
    const { journal } = services;
    this.#retries = new Retries(services, async (job) => job());
    this.passages = new Table(journal, 'passage/');
    this.stays = new Table(journal, 'stay/');
    this.away = new Table(journal, 'away/');
    this.mail = new HeldMail(journal, 'passage-mail/');
    this.code = new CodeCache(services, host.porter.apps, (id) =>
      this.passages.values().some(({ luggage }) => toHex(luggage.bundle) === id),
    );
  }

  async restore(): Promise<void> {
    for (const part of [this.passages, this.stays, this.away, this.mail, this.code]) await part.restore();
  }

  /** The host knows an agent by its name at home, and by its whole address elsewhere. */
  nameOf(address: string): string {
    return nodeOf(address) === this.services.node ? nameOf(address) : address;
  }

  addressOf(name: string): string {
    return addressOn(this.services.node, name);
  }

  /** Runs `job` with the node to itself, and with the agent marked as passing. */
  pass(address: string, job: () => Promise<void>): void {
    this.retry(address, () =>
      this.host.porter.exclusively(async () => {
        this.passing.add(address);
        try {
          await job();
        } finally {
          this.passing.delete(address);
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
