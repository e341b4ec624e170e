import { attempt } from '../../../runtime/base/attempt.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { decodeCbor } from '../../../runtime/encoding/cbor.ts';
import {
  beginHandshake,
  encodeWelcome,
  type Hello,
  helloFromItem,
  type Refusal,
} from '../../../runtime/link/greetings.ts';
import type { KeyPair } from '../../../runtime/link/noise.ts';
import { isData, NUDGE, PacketCipher, PacketType, typed } from '../../../runtime/link/packet.ts';
import { LONGEST_SILENCE, type Path, type TransportEvents } from '../../../runtime/link/transport.ts';
import type { LinkedMachine } from '../../../runtime/node/machine.ts';
import { type Admission, Connection, type ConnectionEvents, type Ending, type Offer } from './connection.ts';
import { HelloQueue } from './hello-queue.ts';
import { Offers } from './offers.ts';

/** What the acceptor needs of the fleet. */
export interface AcceptorEvents extends ConnectionEvents {
  /** Says whether a device may connect. The answer may come later, or never. */
  admit(key: Uint8Array, hello: Hello, answer: (verdict: Admission | Refusal) => void): void;
  /** Begins the session once this gateway owns its device, or ends it. */
  connect(connection: Connection): void;
  notice(text: string): void;
}

export type AcceptorMachine = Pick<LinkedMachine, 'clock' | 'keyPairFrom' | 'randomBytes'>;

const SWEEP_EVERY = 15_000;

/** Answers devices on any path. Who a device is follows from its key, never from the port or topic that it uses. */
export class SessionAcceptor implements TransportEvents {
  /** Packets that belonged to no device. */
  dropped = 0;
  readonly #byPath = new Map<string, Connection>();
  readonly #byDevice = new Map<string, Connection>();
  readonly #offers = new Offers();
  readonly #sweep: Alarm;
  readonly #hellos: HelloQueue;
  readonly #connectionEvents: ConnectionEvents = {
    now: () => this.events.now(),
    onEnd: (connection, cause) => this.#forget(connection, cause),
  };
  #isClosed = false;

  constructor(
    private readonly machine: AcceptorMachine,
    private readonly own: KeyPair,
    private readonly events: AcceptorEvents,
  ) {
    this.#sweep = new Alarm(machine.clock, () => this.#dropSilent());
    this.#hellos = new HelloQueue(
      machine.clock,
      (path, packet) => this.#isClosed || this.#answerHello(path, packet),
      (path) => this.#countDropped(path),
    );
  }

  /** A device learns the time from its welcome, so after a step no message may cross until it has had a new one. */
  followClockStep(): void {
    this.#offers.clear();
    for (const connection of this.#byPath.values()) connection.renew();
  }

  packet(path: Path, packet: Uint8Array): void {
    if (this.#isClosed) return;
    if (packet[0] === PacketType.hello) this.#hellos.add(path, packet);
    else if (!isData(packet) || !this.#readData(path, packet)) {
      this.#countDropped(path);
      // Its sender may hold a session that this gateway has forgotten.
      if (isData(packet) && path.isIdle) path.send(NUDGE);
    }
  }

  ready(path: Path): void {
    this.#byPath.get(path.id)?.session?.wake();
  }

  up(path: Path): void {
    path.send(NUDGE);
  }

  /** Also ends the connections on the paths below it, such as the topics of one broker. */
  down(path: Path): void {
    const below = `${path.id}/`;
    for (const [id, connection] of this.#byPath) if (id === path.id || id.startsWith(below)) connection.end('lost');
  }

  notice(text: string): void {
    this.events.notice(text);
  }

  close(): void {
    this.#isClosed = true;
    this.#sweep.clear();
    for (const connection of this.#byPath.values()) connection.end('closing');
  }

  #countDropped(path: Path): void {
    (this.#byPath.get(path.id)?.conduit?.counts ?? this).dropped++;
  }

  #answerHello(path: Path, packet: Uint8Array): void {
    const handshake = beginHandshake(this.machine, 'IK', this.own);
    const payload = handshake.read(packet.subarray(1));
    const hello = payload && attempt(() => helloFromItem(decodeCbor(payload))).value;
    if (!hello) {
      this.#countDropped(path);
      return;
    }
    const onDecided = this.#hellos.awaitDecision(path);
    this.events.admit(handshake.remoteKey, hello, (verdict) => {
      onDecided();
      if (this.#isClosed) return;
      const isRefused = typeof verdict === 'string';
      const welcome = handshake.write(
        encodeWelcome(isRefused ? { refusal: verdict } : { ...verdict, time: this.events.now() }),
      );
      if (isRefused) this.#countDropped(path);
      else {
        const cipher = new PacketCipher(handshake.split());
        this.#offers.add({ device: toHex(handshake.remoteKey), hello, admission: verdict, path, cipher });
      }
      path.send(typed(PacketType.welcome, welcome));
    });
  }

  #readData(path: Path, packet: Uint8Array): boolean {
    if (this.#byPath.get(path.id)?.receive(packet)) return true;
    for (const offer of this.#offers.on(path)) {
      const plaintext = offer.cipher.open(packet);
      if (typeof plaintext === 'string') continue;
      this.#connect(offer, plaintext);
      return true;
    }
    return false;
  }

  #connect(offer: Offer, plaintext: Uint8Array): void {
    const { device, path } = offer;
    const former = this.#byDevice.get(device);
    former?.end('replaced');
    // If the earlier boot is still running, the two are clones. Making it reconnect shows that.
    if (former && former.offer.hello.run !== offer.hello.run && former.offer.path.id !== path.id) former.nudge();
    this.#byPath.get(path.id)?.end('lost');
    this.#offers.withdraw(device);
    this.#hellos.forget(path);
    const connection = new Connection(offer, plaintext, this.machine.clock, this.#connectionEvents);
    this.#byDevice.set(device, connection);
    this.#byPath.set(path.id, connection);
    if (!this.#sweep.isSet) this.#sweep.set(SWEEP_EVERY);
    this.events.connect(connection);
  }

  #forget(connection: Connection, cause: Ending): void {
    const { device, path } = connection.offer;
    this.#byDevice.delete(device);
    this.#byPath.delete(path.id);
    this.#offers.withdraw(device);
    this.events.onEnd(connection, cause);
  }

  #dropSilent(): void {
    const now = this.machine.clock.monotonic();
    for (const connection of this.#byPath.values())
      if (now - connection.lastHeardAt > LONGEST_SILENCE) connection.end('lost');
    if (this.#byPath.size > 0) this.#sweep.set(SWEEP_EVERY);
  }
}
