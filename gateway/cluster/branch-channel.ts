import type { Parcel } from '../../runtime/acl/cbor-form.ts';
import { laneOf } from '../../runtime/acl/message.ts';
import type { Assemblies } from '../../runtime/link/assemblies.ts';
import { type Conduit, type ConduitEvents, noCounts } from '../../runtime/link/channel.ts';
import { Intake, type Mark, type Receipt } from '../../runtime/link/intake.ts';
import type { TroubleTexts } from '../../runtime/link/records.ts';
import type { Writer } from '../../runtime/store/journal.ts';
import type { Connection } from '../core/sessions/connection.ts';
import type { Grant, Traffic } from '../features/cluster/relay.ts';
import type { BranchJournal, Ownership } from './branch-journal.ts';
import { OutboxReplica } from './outbox-replica.ts';

/** A branch stores no progress of its own: the lead does, as it takes each message. */
export const NO_STORAGE: Writer = { put: () => undefined, delete: () => undefined };

/** Per lane. The lead reads all devices' messages in one queue, so a flood for a slow agent must wait at its sender. */
const MAX_UNREAD = 64;

/** A branch's stand-in for a device's channel, for the length of one connection. */
export class BranchChannel implements Conduit {
  readonly peer: string;
  readonly device: string;
  readonly outbox: OutboxReplica;
  readonly intake: Intake;
  readonly events: ConduitEvents;
  readonly ownership: Ownership;
  counts = noCounts();
  #troubles: TroubleTexts | undefined;

  constructor(
    private readonly number: number,
    private readonly connection: Connection,
    { name, largestMessage, taken, firsts }: Grant,
    readonly assemblies: Assemblies,
    readonly journal: BranchJournal,
    notice: ConduitEvents['notice'],
  ) {
    this.peer = this.device = name;
    this.outbox = new OutboxReplica(firsts, (lane, next) =>
      journal.post({ kind: 'acknowledged', call: number, lane, next }),
    );
    this.intake = new Intake(NO_STORAGE, name);
    this.events = {
      hasRoom: () => journal.hasRoom,
      mustWait: ({ message }) => this.#isTooFarAhead(laneOf(message)),
      largestMessage: () => largestMessage,
      notice,
      onTroubles: (troubles) => {
        if (JSON.stringify(troubles) === JSON.stringify(this.#troubles)) return;
        this.#troubles = troubles;
        this.reportTroubles();
      },
    };
    this.ownership = {
      device: connection.offer.device,
      isFenced: false,
      unread: [],
      onFenced: () => connection.end('lost'),
    };
    this.skip(taken);
  }

  take(lane: number, parcel: Parcel | undefined): void {
    const { ownership } = this;
    const receipt: Receipt = [lane, ...(this.intake.latest()[lane] as Mark)];
    this.assemblies.clear(lane);
    this.journal.post({ kind: 'message', device: ownership.device, receipt, bytes: parcel?.bytes ?? null }, ownership);
  }

  /** Sends the lead the troubles that the device last reported. */
  reportTroubles(): void {
    if (this.#troubles) this.journal.post({ kind: 'troubles', call: this.number, troubles: this.#troubles });
  }

  /** Skips the messages that the lead has already, from an earlier session or by mail. */
  skip(taken: readonly Receipt[]): void {
    for (const receipt of taken) this.intake.advance(receipt);
  }

  /** The traffic since the last call, if there has been any. */
  takeTraffic(now: number): Traffic | undefined {
    const { counts, connection, number } = this;
    if (counts.packets + counts.sentBytes + counts.dropped === 0) return undefined;
    this.counts = noCounts();
    return { call: number, counts, silentFor: now - connection.lastHeardAt, lossRate: connection.lossRate ?? null };
  }

  #isTooFarAhead(lane: number): boolean {
    if ((this.ownership.unread[lane] ?? 0) < MAX_UNREAD) return false;
    this.journal.review();
    return true;
  }
}
