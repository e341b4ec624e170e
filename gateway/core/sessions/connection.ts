import type { Cancel, Clock } from '../../../runtime/base/clock.ts';
import type { Conduit } from '../../../runtime/link/channel.ts';
import type { Hello } from '../../../runtime/link/greetings.ts';
import type { Numbering } from '../../../runtime/link/outbox.ts';
import { NUDGE, type PacketCipher } from '../../../runtime/link/packet.ts';
import { PATIENCE, Session } from '../../../runtime/link/session.ts';
import type { Path } from '../../../runtime/link/transport.ts';

/** The fleet's answer to a hello. */
export interface Admission {
  /** The boot of the gateway that gave it, and its place among that boot's admissions of the device. */
  readonly run: number;
  readonly ticket: number;
  readonly numbering: Numbering;
  /** As in a welcome. */
  readonly stepped?: number;
}

export interface AdmittedDevice {
  /** Its X25519 key, in hex. */
  readonly device: string;
  readonly hello: Hello;
  readonly admission: Admission;
}

/** A welcome that has gone out. It becomes a connection when a packet under its keys shows that the hello was no replay. */
export interface Offer extends AdmittedDevice {
  readonly path: Path;
  readonly cipher: PacketCipher;
}

export type Ending = 'lost' | 'replaced' | 'closing';

/** A device's session as the fleet sees it, whether this gateway holds it or another. */
export interface Presence {
  readonly link: string;
  readonly lossRate: number | undefined;
  /** By the monotonic clock. */
  readonly lastHeardAt: number;
  /** The address of the gateway that holds it, if several share the fleet. */
  readonly gateway?: string;
  end(cause: Ending): void;
  /** Something has been taken back out of the device's outbox. */
  onWithdrawn?(): void;
  /** Mail from the device has advanced its intake. */
  onMail?(): void;
}

export interface ConnectionEvents {
  now(): number;
  onEnd(connection: Connection, cause: Ending): void;
}

/** Packets that may come while the device is still being taken over. Any more are sent again. */
const MOST_EARLY = 16;
const NUDGE_EVERY = 1000;

/** A device that has proved itself on a path. Its session begins once this gateway owns the device. */
export class Connection implements Presence {
  isOver = false;
  conduit: Conduit | undefined;
  session: Session | undefined;
  readonly #early: Uint8Array[];
  readonly #provedAt: number;
  /** Set while it waits for the device to open a new session. */
  #cancelRenewal: Cancel | undefined;

  constructor(
    readonly offer: Offer,
    firstPlaintext: Uint8Array,
    private readonly clock: Clock,
    private readonly events: ConnectionEvents,
  ) {
    this.#early = [firstPlaintext];
    this.#provedAt = clock.monotonic();
  }

  get link(): string {
    return this.offer.path.label;
  }

  get lossRate(): number | undefined {
    return this.offer.path.lossRate;
  }

  get lastHeardAt(): number {
    return this.session?.lastHeardAt ?? this.#provedAt;
  }

  begin(conduit: Conduit): void {
    if (this.#cancelRenewal) return;
    const { path, cipher, hello } = this.offer;
    const events = { now: this.events.now, onGone: () => this.end('lost') };
    this.conduit = conduit;
    this.session = new Session(conduit, path, cipher, hello.numbering, this.clock, events);
    for (const plaintext of this.#early.splice(0)) this.session.read(plaintext);
  }

  /** @returns whether the packet belongs to this connection */
  receive(packet: Uint8Array): boolean {
    if (this.#cancelRenewal) return false;
    if (this.session) return this.session.receive(packet);
    const plaintext = this.offer.cipher.open(packet);
    if (typeof plaintext !== 'string' && this.#early.length < MOST_EARLY) this.#early.push(plaintext);
    return plaintext !== 'forged';
  }

  /** Asks the device for a new session. */
  nudge(): void {
    this.offer.path.send(NUDGE);
  }

  /** Ends the session and asks for another. The device counts as online unless it fails to reconnect. */
  renew(): void {
    const { path } = this.offer;
    const giveUpAt = this.clock.monotonic() + PATIENCE + 4 * path.slack;
    const ask = (): void => {
      this.#cancelRenewal = this.clock.after(NUDGE_EVERY + path.slack, ask);
      if (this.clock.monotonic() > giveUpAt) this.end('lost');
      else if (path.isIdle) this.nudge();
    };
    this.session?.close();
    this.#cancelRenewal?.();
    ask();
  }

  end(cause: Ending): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#cancelRenewal?.();
    this.session?.close();
    this.events.onEnd(this, cause);
    // If the device is still there, this makes it reconnect before its next heartbeat.
    if (cause === 'lost') this.nudge();
  }
}
