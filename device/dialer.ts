import { Backoff } from '../runtime/base/backoff.ts';
import { Alarm } from '../runtime/base/clock.ts';
import { encodeCbor } from '../runtime/encoding/cbor.ts';
import { beginHandshake, decodeWelcome, type Hello, helloToItem, type Welcome } from '../runtime/link/greetings.ts';
import type { Handshake, KeyPair } from '../runtime/link/noise.ts';
import { PacketCipher, PacketType, typed } from '../runtime/link/packet.ts';
import type { Path } from '../runtime/link/transport.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';

const FIRST_RETRY = 1000;
const LONGEST_RETRY = 30_000;
/** On a slow line, the answer to one hello may come after the next has gone. */
const KEPT_ATTEMPTS = 4;

export interface Credentials {
  readonly own: KeyPair;
  readonly gatewayKey: Uint8Array;
  hello(): Hello;
}

export interface Answer {
  readonly welcome: Welcome;
  readonly cipher: PacketCipher;
  readonly roundTrip: number;
}

/** Sends hellos over one link until the gateway answers. */
export class Dialer {
  /** Set while the link's transport is connected. */
  path: Path | undefined;
  #attempts: { readonly handshake: Handshake; readonly sentAt: number }[] = [];
  readonly #retry = new Backoff(FIRST_RETRY, LONGEST_RETRY);
  #lastSentAt = Number.NEGATIVE_INFINITY;
  readonly #alarm: Alarm;

  constructor(
    private readonly machine: LinkedMachine,
    private readonly credentials: Credentials,
  ) {
    this.#alarm = new Alarm(machine.clock, () => this.#sendHello());
  }

  /** Starts, or starts afresh, but never more than once a second: anyone on the path can trigger this with a nudge. */
  dial(delay = 0): void {
    this.#retry.reset();
    this.#alarm.set(Math.max(delay, this.#lastSentAt + FIRST_RETRY - this.machine.clock.monotonic()));
  }

  stop(): void {
    this.#alarm.clear();
    this.forgetAttempts();
  }

  forgetAttempts(): void {
    this.#attempts = [];
  }

  readWelcome(packet: Uint8Array): Answer | undefined {
    for (const { handshake, sentAt } of this.#attempts) {
      const payload = handshake.read(packet.subarray(1));
      if (!payload) continue;
      this.stop();
      const roundTrip = this.machine.clock.monotonic() - sentAt;
      return { welcome: decodeWelcome(payload), cipher: new PacketCipher(handshake.split()), roundTrip };
    }
    return undefined;
  }

  #sendHello(): void {
    const { path, machine, credentials } = this;
    if (!path) return;
    // Spread out, so that a fleet whose gateway comes back does not all connect at once.
    const jitter = 1 + (machine.randomBytes(1)[0] as number) / 1024;
    this.#alarm.set(this.#retry.delay * jitter + path.slack);
    if (!path.isIdle) return;
    this.#retry.next();
    this.#lastSentAt = machine.clock.monotonic();
    const handshake = beginHandshake(machine, 'IK', credentials.own, credentials.gatewayKey);
    this.#attempts = [{ handshake, sentAt: this.#lastSentAt }, ...this.#attempts].slice(0, KEPT_ATTEMPTS);
    path.send(typed(PacketType.hello, handshake.write(encodeCbor(helloToItem(credentials.hello())))));
  }
}
