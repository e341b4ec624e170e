import type { Parcel } from '../acl/cbor-form.ts';
import type { Journal } from '../store/journal.ts';
import type { Reader } from '../store/reader.ts';
import { Assemblies } from './assemblies.ts';
import { Intake, type Mismatch } from './intake.ts';
import { LANES, type Numbering, Outbox, type Sendable } from './outbox.ts';
import type { TroubleTexts } from './records.ts';

export interface ConduitEvents {
  /** Whether messages can be taken now. Those that cannot stay with the peer, which sends them again. */
  hasRoom(): boolean;
  /** Whether the message's receiver is about to have room for it, so that it is better held than refused. */
  mustWait(parcel: Parcel): boolean;
  /** The largest message to take, in bytes. */
  largestMessage(): number;
  notice(text: string): void;
  /** The peer's complete list of current troubles. */
  onTroubles?(troubles: TroubleTexts): void;
}

/** A peer's numbering does not continue from the last message taken from it. */
export interface Break {
  readonly cause: 'restored-here' | 'restored-there' | 'copied';
  readonly text: string;
  /** A second copy of the peer would explain it too. */
  readonly isForked?: boolean;
}

export interface ChannelEvents extends ConduitEvents {
  /** Takes a message into the journal's current commit. */
  receive(parcel: Parcel): void;
  onBreak(found: Break): void;
}

/** Byte counts include packet overhead. */
export type Counts = Record<'sentBytes' | 'receivedBytes' | 'packets' | 'dropped' | 'resends', number>;

export const noCounts = (): Counts => ({ sentBytes: 0, receivedBytes: 0, packets: 0, dropped: 0, resends: 0 });

/** What a session needs of its own end: a `Channel`, or a stand-in for one that another gateway keeps. */
export interface Conduit {
  readonly peer: string;
  /** The name of whichever end is the device. */
  readonly device: string;
  readonly outbox: Sendable;
  readonly intake: Intake;
  readonly assemblies: Assemblies;
  readonly counts: Counts;
  readonly journal: Pick<Journal, 'trouble' | 'afterCommit'>;
  readonly events: ConduitEvents;
  /** The intake has moved past a number of this lane. There is no message if it was withdrawn or unreadable. */
  take(lane: number, parcel: Parcel | undefined): void;
}

/** All that a node keeps about its exchange with one peer, whatever links and sessions come and go. */
export class Channel implements Conduit {
  readonly outbox: Outbox;
  readonly intake: Intake;
  readonly assemblies: Assemblies;
  /** Since this node started. */
  readonly counts = noCounts();
  /** Either end's store has been repaired since the last session, so the next break is expected and not reported. */
  isRepaired = false;
  #hasResumed = false;

  /** @param run a random number that differs for each boot of this node */
  constructor(
    readonly journal: Journal,
    readonly peer: string,
    readonly device: string,
    run: number,
    readonly events: ChannelEvents,
  ) {
    this.outbox = new Outbox(journal, peer, run);
    this.intake = new Intake(journal, peer);
    this.assemblies = new Assemblies(journal, peer);
  }

  async restore(reader: Reader = this.journal): Promise<void> {
    await this.outbox.restore(reader);
    await this.intake.restore(reader);
    await this.assemblies.restore(reader);
  }

  take(lane: number, parcel: Parcel | undefined): void {
    this.assemblies.clear(lane);
    this.intake.save();
    if (parcel) this.events.receive(parcel);
  }

  /** Accepts a peer's numbering, which must be known to be current in these lanes, and reports any break in it. */
  resume(numbering: Numbering, lanes = LANES): void {
    const found = this.#explain(this.intake.adopt(numbering, lanes));
    if (found && !this.isRepaired) this.events.onBreak(found);
    if (lanes.length < LANES.length) return;
    this.#hasResumed = true;
    this.isRepaired = false;
  }

  #explain({ lostHere, isPeerRestored, isForked }: Mismatch): Break | undefined {
    const { peer, device } = this;
    // A restore needs a restart. If a device misses messages without one, a copy of it must have taken them.
    const hasCopy = lostHere > 0 && this.#hasResumed && peer !== device;
    if (hasCopy) return { cause: 'copied', text: `two devices are using the key of ${device}.` };
    if (isPeerRestored)
      return { cause: 'restored-there', text: `${peer} has been restored from an older copy of its data.` };
    if (lostHere === 0) return undefined;
    const text = `this node has been restored from an older copy of its data, which lacks ${lostHere} messages from ${peer}.`;
    return { cause: 'restored-here', text, isForked };
  }
}
