import type { Parcel } from '../../../runtime/acl/cbor-form.ts';
import { laneOf } from '../../../runtime/acl/message.ts';
import { Assemblies } from '../../../runtime/link/assemblies.ts';
import { type Conduit, type ConduitEvents, noCounts } from '../../../runtime/link/channel.ts';
import { Intake, type Mark, type Receipt } from '../../../runtime/link/intake.ts';
import type { TroubleTexts } from '../../../runtime/link/records.ts';
import type { Writer } from '../../../runtime/store/journal.ts';
import type { Connection } from '../../core/sessions/connection.ts';
import type { Grant, Traffic } from './relay.ts';
import type { Holding, Spool } from './spool.ts';
import { Window } from './window.ts';

/** The lead stores how far a device has got, as it takes each message. */
const UNSAVED: Writer = { put: () => undefined, delete: () => undefined };

/** The lead takes all devices' messages in one line, so a flood for a slow agent must wait at its sender. */
const MOST_UNREAD = 64;

export const unsavedAssemblies = (name: string): Assemblies => new Assemblies(UNSAVED, name);

/** A branch's stand-in for a device's channel, for the length of one call. */
export class BranchLine implements Conduit {
  readonly peer: string;
  readonly device: string;
  readonly outbox: Window;
  readonly intake: Intake;
  readonly events: ConduitEvents;
  readonly holding: Holding;
  counts = noCounts();
  #troubles: TroubleTexts | undefined;

  constructor(
    private readonly number: number,
    private readonly call: Connection,
    { name, largestMessage, taken, firsts }: Grant,
    readonly assemblies: Assemblies,
    readonly journal: Spool,
    notice: ConduitEvents['notice'],
  ) {
    this.peer = this.device = name;
    this.outbox = new Window(firsts, (lane, next) => journal.post({ kind: 'acknowledged', call: number, lane, next }));
    this.intake = new Intake(UNSAVED, name);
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
    this.holding = { device: call.offer.device, isFenced: false, unread: [], onFenced: () => call.end('lost') };
    this.skip(taken);
  }

  take(lane: number, parcel: Parcel | undefined): void {
    const { holding } = this;
    const receipt: Receipt = [lane, ...(this.intake.latest()[lane] as Mark)];
    this.assemblies.clear(lane);
    this.journal.post({ kind: 'message', device: holding.device, receipt, bytes: parcel?.bytes ?? null }, holding);
  }

  /** Passes on what the device last said was wrong with it. */
  reportTroubles(): void {
    if (this.#troubles) this.journal.post({ kind: 'troubles', call: this.number, troubles: this.#troubles });
  }

  /** Moves past what the lead has had by other ways. */
  skip(taken: readonly Receipt[]): void {
    for (const receipt of taken) this.intake.advance(receipt);
  }

  /** What has passed since this was last asked, if anything has. */
  takeTraffic(now: number): Traffic | undefined {
    const { counts, call, number } = this;
    if (counts.packets + counts.sentBytes + counts.dropped === 0) return undefined;
    this.counts = noCounts();
    return { call: number, counts, silentFor: now - call.lastHeardAt, lossRate: call.lossRate ?? null };
  }

  #isTooFarAhead(lane: number): boolean {
    if ((this.holding.unread[lane] ?? 0) < MOST_UNREAD) return false;
    this.journal.review();
    return true;
  }
}
