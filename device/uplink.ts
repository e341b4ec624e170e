import { Alarm } from '../runtime/base/clock.ts';
import type { Channel } from '../runtime/link/channel.ts';
import type { Refusal } from '../runtime/link/greetings.ts';
import { isData, PacketType } from '../runtime/link/packet.ts';
import { Session } from '../runtime/link/session.ts';
import { HEARTBEAT, type Path, type Transport } from '../runtime/link/transport.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Node } from '../runtime/node/node.ts';
import { type Answer, type Credentials, Dialer } from './dialer.ts';

/** A link waits this long for each link that is preferred to it, so that the best one usually connects first. */
const HEAD_START = 2000;
const PLAUSIBLE_TRIP = 1000;
const RETRY_AFTER_REFUSAL = 60_000;

export interface UplinkEvents {
  /** A session has begun over a link, or the last one has ended. */
  onLink(label: string | undefined): void;
  onRefused(refusal: Refusal): void;
  /** The gateway has answered within a session, so it has acted on that session's hello. */
  onPong(): void;
  /** A welcome has named the gateway's boot, and the sum of the steps that its clock has taken in it. */
  onClock(run: number, stepped: number): void;
}

/** Keeps a device in session with its gateway, over the best of its links that works. */
export class Uplink {
  #current: { readonly session: Session; readonly dialer: Dialer } | undefined;
  #isClosed = false;
  readonly #dialers: Dialer[];
  readonly #heartbeat: Alarm;

  /** @param transports in order of preference */
  constructor(
    private readonly machine: LinkedMachine,
    private readonly channel: Channel,
    private readonly node: Node,
    private readonly transports: readonly Transport[],
    credentials: Credentials,
    private readonly events: UplinkEvents,
  ) {
    this.#dialers = transports.map(() => new Dialer(machine, credentials));
    this.#heartbeat = new Alarm(machine.clock, () => this.#beat());
    node.troubles.changed.on(() => this.#beat());
  }

  get link(): string | undefined {
    return this.#current?.session.path.label;
  }

  async start(): Promise<void> {
    for (const [rank, transport] of this.transports.entries()) {
      const dialer = this.#dialers[rank] as Dialer;
      await transport.start({
        packet: (path, packet) => this.#receive(dialer, path, packet),
        ready: () => this.#current?.dialer === dialer && this.#current.session.wake(),
        up: (path) => {
          dialer.path = path;
          if (this.#isWanted(dialer)) dialer.dial(rank * HEAD_START);
        },
        down: () => {
          dialer.path = undefined;
          if (this.#current?.dialer === dialer) this.#lose();
        },
        notice: (text) => this.node.notice(text),
      });
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#current?.session.sayGoodbye();
    this.#lose();
    await Promise.all(this.transports.map((transport) => transport.close()));
  }

  /** Ignores welcomes that are still on their way, since they may be from before the gateway's last start. */
  forgetAttempts(): void {
    for (const dialer of this.#dialers) dialer.forgetAttempts();
  }

  /** Pings now, which also tells the gateway of the node's troubles. */
  #beat(): void {
    if (!this.#current) return;
    this.#current.session.ping();
    this.#heartbeat.set(HEARTBEAT);
  }

  /** Whether a session over this link would be no worse than the present one. */
  #isWanted(dialer: Dialer): boolean {
    const current = this.#current?.dialer;
    return !this.#isClosed && (!current || this.#dialers.indexOf(dialer) <= this.#dialers.indexOf(current));
  }

  #receive(dialer: Dialer, path: Path, packet: Uint8Array): void {
    if (!this.#isWanted(dialer)) return;
    if (packet[0] === PacketType.nudge) {
      // The gateway has no session for this device. A nudge can be forged, so keep the current one until a new one begins.
      dialer.dial();
      return;
    }
    const answer = packet[0] === PacketType.welcome ? dialer.readWelcome(packet) : undefined;
    if (answer) this.#begin(dialer, path, answer);
    // A message may have expired unnoticed, so take none until a new welcome has set the time.
    else if (this.node.services.time.mayBeBehind) dialer.dial();
    else if (!isData(packet) || !this.#current?.session.receive(packet)) this.channel.counts.dropped++;
  }

  #begin(dialer: Dialer, path: Path, { welcome, cipher, roundTrip }: Answer): void {
    if ('refusal' in welcome) {
      this.#lose();
      dialer.dial(RETRY_AFTER_REFUSAL);
      this.events.onRefused(welcome.refusal);
      return;
    }
    const { time } = this.node.services;
    const learnTime = (told: number, trip: number): void => time.learn(Math.round(told + trip / 2));
    const previous = this.#current;
    this.events.onClock(welcome.numbering[0]?.at(-2) as number, welcome.stepped ?? 0);
    // The hello may have waited out a cut line, so its round trip can overstate how long the welcome took.
    learnTime(welcome.time, Math.min(roundTrip, PLAUSIBLE_TRIP + path.slack));
    previous?.session.close();
    this.channel.resume(welcome.numbering);
    const session = new Session(this.channel, path, cipher, welcome.numbering, this.machine.clock, {
      now: () => time.now(),
      troubles: () => this.node.troubles.current,
      onPong: (told, trip) => {
        learnTime(told, trip);
        this.events.onPong();
      },
      onGone: () => this.#lose(),
    });
    this.#current = { session, dialer };
    this.forgetAttempts();
    for (const fallback of this.#dialers.slice(this.#dialers.indexOf(dialer))) fallback.stop();
    // The first packet also proves to the gateway that the hello was no replay.
    this.#beat();
    if (previous?.dialer !== dialer) this.events.onLink(path.label);
  }

  #lose(): void {
    const lost = this.#current;
    this.#current = undefined;
    this.#heartbeat.clear();
    lost?.session.close();
    for (const [rank, dialer] of this.#dialers.entries()) {
      if (this.#isClosed) dialer.stop();
      else if (lost) dialer.dial(rank * HEAD_START);
    }
    if (lost && !this.#isClosed) this.events.onLink(undefined);
  }
}
