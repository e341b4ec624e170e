import { GATEWAY } from '../runtime/acl/address.ts';
import { fingerprintOf } from '../runtime/bundle/bundle.ts';
import { sameBytes } from '../runtime/encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../runtime/encoding/cbor.ts';
import { MidgeError } from '../runtime/errors.ts';
import type { LogLine } from '../runtime/host/log-book.ts';
import type { JoinToken } from '../runtime/link/join-token.ts';
import type { Mailer } from '../runtime/link/mail/mailer.ts';
import { KEY_BYTES, type KeyPair } from '../runtime/link/noise.ts';
import type { Transport } from '../runtime/link/transport.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import { Node, openJournal } from '../runtime/node/node.ts';
import { PI } from '../runtime/profiles.ts';
import type { Journal } from '../runtime/store/journal.ts';
import { Fleet } from './fleet.ts';
import { PostOffice } from './post-office.ts';
import { Switchboard } from './switchboard.ts';

export interface GatewayOptions {
  /** The public key that the fleet's code is signed with. Needed the first time, and fixed from then on. */
  readonly rootKey?: Uint8Array;
  onLog(line: LogLine): void;
}

interface Identity {
  readonly rootKey: Uint8Array;
  readonly secretKey: Uint8Array;
}

/** A node that also stores and forwards for a fleet of devices. */
export class Gateway {
  readonly fleet: Fleet;
  readonly switchboard: Switchboard;
  readonly #transports: Pick<Transport, 'close'>[] = [];
  #postOffice: PostOffice | undefined;

  static async open(machine: LinkedMachine, options: GatewayOptions): Promise<Gateway> {
    let gateway: Gateway | undefined;
    const journal = await openJournal(machine, 'gateway', () => gateway?.node);
    const { rootKey, secretKey } = await loadIdentity(journal, machine, options.rootKey);
    const node = await Node.open(machine, journal, {
      name: GATEWAY,
      profile: PI,
      trusted: [rootKey],
      trustsOwnClock: true,
      // Each device's queue has its own quota, which the fleet applies.
      outside: { send: (parcel) => gateway?.fleet.send(parcel), backlog: () => 0 },
      onLog: options.onLog,
    });
    gateway = new Gateway(machine, node, machine.keyPairFrom(secretKey), rootKey);
    await gateway.fleet.restore();
    await node.boot();
    return gateway;
  }

  private constructor(
    private readonly machine: LinkedMachine,
    readonly node: Node,
    readonly own: KeyPair,
    readonly rootKey: Uint8Array,
  ) {
    this.fleet = new Fleet(node, (member) => this.switchboard.dismiss(member));
    this.switchboard = new Switchboard(machine, node, own, this.fleet);
  }

  /** Starts taking devices over a transport, which the gateway closes when it closes. */
  async attach(transport: Transport): Promise<void> {
    await transport.start(this.switchboard);
    this.#transports.push(transport);
  }

  async attachMail(mailer: Mailer): Promise<void> {
    this.#postOffice = new PostOffice(this.machine, this.node, this.own, this.fleet, mailer);
    await this.#postOffice.start();
    this.#transports.push(this.#postOffice);
  }

  /** Packets and mail that belonged to no device. */
  get dropped(): number {
    return this.switchboard.dropped + (this.#postOffice?.dropped ?? 0);
  }

  /** Makes a one-time join token. With `replaces`, any device that has the name now is removed first. */
  async enroll(name: string, lifetime: number, replaces = false): Promise<JoinToken> {
    const secret = await this.#durably(() => {
      if (replaces && this.fleet.has(name)) this.fleet.remove(name);
      return this.fleet.invite(name, lifetime);
    });
    return { name, rootKey: this.rootKey, gatewayKey: this.own.publicKey, secret };
  }

  remove(name: string): Promise<void> {
    return this.#durably(() => this.fleet.remove(name));
  }

  async close(): Promise<void> {
    this.switchboard.close();
    await Promise.all(this.#transports.map((transport) => transport.close()));
    await this.node.close();
    for (const member of this.fleet.members) member.close();
    await this.node.services.journal.close();
  }

  async #durably<T>(change: () => T): Promise<T> {
    const { journal } = this.node.services;
    if (journal.trouble) throw journal.trouble;
    const result = change();
    await journal.committed();
    return result;
  }
}

async function loadIdentity(
  journal: Journal,
  machine: LinkedMachine,
  rootKey: Uint8Array | undefined,
): Promise<Identity> {
  const stored = await journal.get('identity');
  const known = stored && decodeStored<Identity>(stored);
  if (known && rootKey && !sameBytes(known.rootKey, rootKey)) {
    const keys = `${fingerprintOf(known.rootKey)}, not ${fingerprintOf(rootKey)}`;
    throw new MidgeError(
      'conflict',
      `this fleet's devices have pinned the key ${keys}. Leave --trust out, or choose a new --data folder.`,
    );
  }
  if (known) return known;
  if (!rootKey) {
    throw new MidgeError(
      'bad-input',
      "a new gateway needs the fleet's public key. Run `midge keygen fleet.key`, then add --trust fleet.key.pub.",
    );
  }
  const identity = { rootKey, secretKey: machine.randomBytes(KEY_BYTES) };
  journal.put('identity', encodeCbor(identity));
  await journal.committed();
  return identity;
}
