import type { FastifyInstance } from 'fastify';
import { GATEWAY, OPERATOR } from '../../runtime/acl/address.ts';
import { Emitter } from '../../runtime/base/emitter.ts';
import { PI } from '../../runtime/base/profiles.ts';
import { nodeFeatures } from '../../runtime/features/index.ts';
import type { VisitorPolicy } from '../../runtime/features/mobility/visitors.ts';
import type { LogLine } from '../../runtime/host/log-buffer.ts';
import type { JoinToken } from '../../runtime/link/join-token.ts';
import type { Mailer } from '../../runtime/link/mail/mailer.ts';
import type { KeyPair } from '../../runtime/link/noise.ts';
import type { Transport } from '../../runtime/link/transport.ts';
import type { Caller } from '../../runtime/node/api/caller.ts';
import { type Feature, type FeatureParts, Features } from '../../runtime/node/feature.ts';
import type { LinkedMachine } from '../../runtime/node/machine.ts';
import { Node } from '../../runtime/node/node.ts';
import { Journal } from '../../runtime/store/journal.ts';
import { Audit } from './access/audit.ts';
import { Lockdown } from './access/lockdown.ts';
import { Tokens } from './access/tokens.ts';
import { AdmissionControl } from './devices/admission.ts';
import { Fleet, type Invitation } from './devices/fleet.ts';
import { hasAll } from './devices/labels.ts';
import { MailTransport } from './devices/mail-transport.ts';
import { loadIdentity, PARTITION } from './identity.ts';
import { SessionAcceptor } from './sessions/acceptor.ts';

/** A feature that has options extends this with optional ones, and reads them from `gateway.options`. */
export interface GatewayOptions {
  /** The fleet's root key. Needed the first time; from then on only a signed trust list changes it. */
  readonly rootKey?: Uint8Array;
  readonly visitors?: VisitorPolicy;
  /** Its data folder. A simulated gateway has none. */
  readonly data?: string;
  onLog(line: LogLine): void;
}

/** Where devices can reach the gateway, without any of its own credentials. */
export interface Addresses {
  readonly mqtt: string;
  readonly line: string;
  /** The phone app, if the gateway serves it over HTTPS. */
  readonly phone?: string;
}

/** For load balancers. It needs no token, so it reveals nothing about the fleet. */
export const HEALTH_PATH = '/healthz';

export type Health = 'ok' | 'storage-failing' | 'cannot-lead';

export type GatewayParts = FeatureParts & {
  /** Adds what is not a route to the HTTP server: pages, body parsers, WebSockets. The links are open by then. */
  serve?(app: FastifyInstance): void | Promise<void>;
};

/** Only a node's features add orders and members of `ctx`. */
export type GatewayFeature = Feature<Gateway, GatewayParts & { readonly orders?: never }> & { readonly guest?: never };

/** A node that also stores and forwards for a fleet of devices. Everything else that it does is a feature. */
export class Gateway {
  readonly features = new Features<Gateway>();
  /** News for outside systems, such as `alert.raised`. It is emitted in the commit that it tells of. */
  readonly published = new Emitter<[type: string, data: object]>();
  readonly lockdown: Lockdown;
  readonly tokens: Tokens;
  readonly audit: Audit;
  readonly fleet: Fleet;
  readonly admission: AdmissionControl;
  readonly acceptor: SessionAcceptor;
  /** Filled in as the links open. */
  addresses: Addresses = { mqtt: '', line: '' };
  readonly #transports: Pick<Transport, 'close'>[] = [];
  #mail: MailTransport | undefined;

  /** Reads the store, opens the features, boots the agents and starts the features. No link is attached yet. */
  static async open(
    machine: LinkedMachine,
    options: GatewayOptions,
    features: readonly GatewayFeature[],
  ): Promise<Gateway> {
    const { visitors, onLog } = options;
    const journal = await Journal.open(machine.store, PARTITION, machine.clock);
    const { rootKey, secretKey } = await loadIdentity(journal, machine, options.rootKey);
    const nodeOptions = { name: GATEWAY, profile: PI, rootKey, trustsOwnClock: true, onLog };
    const node = await Node.open(machine, journal, { ...nodeOptions, features: nodeFeatures({ visitors }) });
    const gateway = new Gateway(machine, options, node, machine.keyPairFrom(secretKey), rootKey);
    try {
      for (const part of [gateway.tokens, gateway.audit, gateway.fleet]) await part.restore();
      await gateway.features.open(gateway, features);
      // Not before now, since the failures for expired messages need every route in place.
      for (const member of gateway.fleet.members) member.expiry.resume();
      await node.boot();
      await gateway.features.start();
      return gateway;
    } catch (error) {
      // The agents may be running by now. An error in closing would hide the cause.
      await gateway.close().catch(() => undefined);
      throw error;
    }
  }

  private constructor(
    readonly machine: LinkedMachine,
    readonly options: GatewayOptions,
    readonly node: Node,
    readonly own: KeyPair,
    readonly rootKey: Uint8Array,
  ) {
    this.lockdown = new Lockdown(node);
    this.tokens = new Tokens(node.services);
    this.audit = new Audit(node.services, this.lockdown);
    this.fleet = new Fleet(node);
    this.admission = new AdmissionControl(node, this.fleet, this.lockdown);
    this.acceptor = new SessionAcceptor(machine, own, this.admission);
    node.services.time.clockSet.on(() => this.acceptor.followClockStep());
    node.router.addHandler(OPERATOR, ({ message }) => {
      this.audit.hear(message);
      return false;
    });
  }

  /** What a feature's `open` returned. Throws if that feature is not open. */
  use<Self extends FeatureParts>(feature: Feature<Gateway, Self>): Self {
    return this.features.use(feature);
  }

  /** Starts taking devices over a transport, which the gateway closes when it closes. */
  async attach(transport: Transport): Promise<void> {
    await transport.start(this.acceptor);
    this.#transports.push(transport);
  }

  async attachMail(mailer: Mailer): Promise<void> {
    const mail = new MailTransport(this.machine, this.node, this.own, this.fleet, this.admission, mailer);
    this.#mail = mail;
    await this.lockdown.whenOff(async () => {
      await mail.start();
      this.#transports.push(mail);
      // These are reachable from now on, and may not write for days.
      for (const member of this.fleet.members) if (member.correspondence) this.fleet.changed.emit(member);
    });
  }

  get health(): Health {
    return this.node.services.journal.trouble ? 'storage-failing' : 'ok';
  }

  /** Packets and mail that belonged to no device. */
  get dropped(): number {
    return this.acceptor.dropped + (this.#mail?.dropped ?? 0);
  }

  /** Makes a join token, and resolves once it is on disk. */
  async enroll(name: string, lifetime: number, invitation: Invitation = {}): Promise<JoinToken> {
    const secret = this.fleet.invite(name, lifetime, invitation);
    await this.node.services.journal.committed();
    const isShared = invitation.uses !== undefined;
    return { name, isShared, rootKey: this.rootKey, gatewayKey: this.own.publicKey, secret };
  }

  /** Who holds the named API token that has this digest. */
  callerWith(digest: string): Caller | undefined {
    const token = this.tokens.find(digest);
    const labelsOf = (node: string): Caller['labels'] => this.fleet.get(node)?.labels ?? {};
    const hasLapsed = (): boolean => !this.tokens.find(digest);
    return token && { ...token, reaches: (node) => hasAll(labelsOf(node), token.labels), hasLapsed };
  }

  async close(): Promise<void> {
    this.acceptor.close();
    try {
      await this.features.close();
    } finally {
      await Promise.all(this.#transports.map((transport) => transport.close()));
      await this.node.close();
      for (const member of this.fleet.members) member.close();
      await this.node.services.journal.close();
    }
  }
}
