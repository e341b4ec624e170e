import { Alarm } from '../runtime/clock.ts';
import { decodeCbor } from '../runtime/encoding/cbor.ts';
import { MidgeError } from '../runtime/errors.ts';
import {
  beginHandshake,
  encodeWelcome,
  type Hello,
  helloFromItem,
  PROTOCOL,
  type Refusal,
} from '../runtime/link/greetings.ts';
import type { KeyPair } from '../runtime/link/noise.ts';
import { isData, PacketCipher, PacketType, typed } from '../runtime/link/packet.ts';
import { Session } from '../runtime/link/session.ts';
import { LONGEST_SILENCE, type Path, type TransportEvents } from '../runtime/link/transport.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Node } from '../runtime/node/node.ts';
import type { Fleet } from './fleet.ts';
import { HelloQueue } from './hello-queue.ts';
import type { Member } from './member.ts';

/** A welcome that has gone out. It becomes a session when a packet under its keys shows the hello was no replay. */
interface Offer {
  readonly member: Member;
  readonly path: Path;
  readonly hello: Hello;
  readonly cipher: PacketCipher;
}

const OFFERS_A_DEVICE = 6;
const SWEEP_EVERY = 15_000;
const REMEMBERED_RUNS = 8;
const NUDGE = Uint8Array.of(PacketType.nudge);

/** Answers devices on any path. Who a device is follows from its key, never from the port or topic that it uses. */
export class Switchboard implements TransportEvents {
  /** Packets that belonged to no device. */
  dropped = 0;
  readonly #byPath = new Map<string, Member>();
  readonly #offersByPath = new Map<string, Set<Offer>>();
  readonly #offersByMember = new Map<Member, Offer[]>();
  readonly #sweep: Alarm;
  readonly #hellos: HelloQueue;
  #isClosed = false;

  constructor(
    private readonly machine: LinkedMachine,
    private readonly node: Node,
    private readonly own: KeyPair,
    private readonly fleet: Fleet,
  ) {
    this.#sweep = new Alarm(machine.clock, () => this.#dropSilent());
    const answer = (path: Path, packet: Uint8Array): void => {
      if (!this.#isClosed && !this.#answerHello(path, packet)) this.#countDropped(path);
    };
    this.#hellos = new HelloQueue(machine.clock, answer, (path) => this.#countDropped(path));
  }

  packet(path: Path, packet: Uint8Array): void {
    if (this.#isClosed) return;
    if (packet[0] === PacketType.hello) this.#hellos.add(path, packet);
    else if (!isData(packet) || !this.#readData(path, packet, this.#byPath.get(path.id))) {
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

  /** A path whose id is the start of others' stands for them all. */
  down(path: Path): void {
    for (const [id, member] of this.#byPath) if (id === path.id || id.startsWith(`${path.id}/`)) this.#lose(member);
  }

  notice(text: string): void {
    this.node.notice(text);
  }

  /** Ends a device's session, and any that it has been offered. */
  hangUp(member: Member): void {
    const { session } = member;
    for (const offer of this.#offersByMember.get(member) ?? []) this.#withdraw(offer);
    this.#offersByMember.delete(member);
    if (!session) return;
    session.close();
    member.session = undefined;
    this.#byPath.delete(session.path.id);
  }

  /** Has a removed device call again, so that it learns why it is no longer answered. */
  dismiss(member: Member): void {
    member.session?.path.send(NUDGE);
    this.hangUp(member);
  }

  close(): void {
    this.#isClosed = true;
    this.#sweep.clear();
    for (const member of [...this.#byPath.values()]) this.#lose(member);
  }

  #countDropped(path: Path): void {
    const member = this.#byPath.get(path.id);
    if (member) member.channel.counts.dropped++;
    else this.dropped++;
  }

  #answerHello(path: Path, packet: Uint8Array): boolean {
    const { journal, time } = this.node.services;
    const handshake = beginHandshake(this.machine, 'IK', this.own);
    const hello = readHello(handshake.read(packet.subarray(1)));
    if (!hello) return false;
    const member = this.#admit(handshake.remoteKey, hello);
    if (typeof member === 'string') {
      path.send(typed(PacketType.welcome, handshake.write(encodeWelcome({ refusal: member }))));
      return false;
    }
    // A device that has just joined forgets its secret when welcomed, so its key must be on disk first.
    journal.afterCommit(() => {
      if (this.#isClosed || this.fleet.admit(handshake.remoteKey) !== member) return;
      const welcome = handshake.write(
        encodeWelcome({ time: time.now(), numbering: member.channel.outbox.numbering() }),
      );
      this.#offer({ member, path, hello, cipher: new PacketCipher(handshake.split()) });
      path.send(typed(PacketType.welcome, welcome));
    });
    return true;
  }

  #admit(key: Uint8Array, hello: Hello): Member | Refusal {
    if (hello.protocol < PROTOCOL) return 'protocol';
    const member = this.fleet.admit(key, hello);
    return typeof member !== 'string' && member.session && member.clonedRun === hello.run ? 'cloned' : member;
  }

  #offer(offer: Offer): void {
    const offers = this.#offersByMember.get(offer.member) ?? [];
    this.#offersByMember.set(offer.member, offers);
    if (offers.push(offer) > OFFERS_A_DEVICE) this.#withdraw(offers.shift() as Offer);
    this.#offersByPath.set(offer.path.id, (this.#offersByPath.get(offer.path.id) ?? new Set()).add(offer));
  }

  #withdraw(offer: Offer): void {
    const offers = this.#offersByPath.get(offer.path.id);
    offers?.delete(offer);
    if (offers?.size === 0) this.#offersByPath.delete(offer.path.id);
  }

  #readData(path: Path, packet: Uint8Array, member: Member | undefined): boolean {
    if (member?.session?.receive(packet)) return true;
    for (const offer of this.#offersByPath.get(path.id) ?? []) {
      const plaintext = offer.cipher.open(packet);
      if (typeof plaintext === 'string') continue;
      this.#begin(offer).read(plaintext);
      return true;
    }
    return false;
  }

  #begin({ member, path, hello, cipher }: Offer): Session {
    const { time, clock } = this.node.services;
    const formerLink = member.session?.path.label;
    const formerHolder = this.#byPath.get(path.id);
    if (formerHolder && formerHolder !== member) this.#lose(formerHolder);
    this.hangUp(member);
    member.greet(hello);
    const session = new Session(member.channel, path, cipher, hello.numbering, clock, {
      now: () => time.now(),
      onGone: () => this.#lose(member),
    });
    member.session = session;
    this.#byPath.set(path.id, member);
    this.#checkForClone(member, hello.run);
    if (!this.#sweep.isSet) this.#sweep.set(SWEEP_EVERY);
    if (formerLink !== path.label) this.node.notice(`${member.name} is connected over ${path.label}.`, 'info');
    return session;
  }

  /** A boot cannot come back after a later one, unless they are two machines. */
  #checkForClone(member: Member, run: number): void {
    const { runs } = member;
    if (runs.at(-1) === run) return;
    if (runs.includes(run)) {
      const problem = `two devices are using the key of ${member.name}: one data folder is a copy of the other. Enrol one of them afresh.`;
      member.clonedRun = runs.at(-1);
      member.update({ problem });
      this.node.notice(problem, 'error');
    }
    if (runs.push(run) > REMEMBERED_RUNS) runs.shift();
  }

  #lose(member: Member): void {
    const path = member.session?.path;
    member.update({ lastContact: member.lastContact });
    this.hangUp(member);
    if (this.#isClosed) return;
    member.events.onChange(member);
    this.node.notice(`${member.name} is offline.`, 'info');
    // If it is there after all, this brings it back without a wait for its next heartbeat.
    path?.send(NUDGE);
    member.correspondence?.wake();
  }

  #dropSilent(): void {
    const now = this.machine.clock.monotonic();
    for (const member of [...this.#byPath.values()]) {
      if (now - (member.session as Session).lastHeardAt > LONGEST_SILENCE) this.#lose(member);
    }
    if (this.#byPath.size > 0) this.#sweep.set(SWEEP_EVERY);
  }
}

function readHello(payload: Uint8Array | undefined): Hello | undefined {
  try {
    return payload && helloFromItem(decodeCbor(payload));
  } catch (error) {
    if (error instanceof MidgeError) return undefined;
    throw error;
  }
}
