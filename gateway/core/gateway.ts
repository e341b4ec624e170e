import { GATEWAY, MANAGER, nameOf } from '../../runtime/acl/address.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { messageOf } from '../../runtime/base/errors.ts';
import { PI } from '../../runtime/base/profiles.ts';
import type { VisitorPolicy } from '../../runtime/features/mobility/visitors.ts';
import type { LogLine } from '../../runtime/host/log-buffer.ts';
import type { JoinToken } from '../../runtime/link/join-token.ts';
import type { Mailer } from '../../runtime/link/mail/mailer.ts';
import type { KeyPair } from '../../runtime/link/noise.ts';
import type { Transport } from '../../runtime/link/transport.ts';
import { type Caller, OWNER } from '../../runtime/node/caller.ts';
import type { LinkedMachine } from '../../runtime/node/machine.ts';
import { Node, openJournal } from '../../runtime/node/node.ts';
import { Restoration } from '../features/backup/restoration.ts';
import { Branches } from '../features/cluster/branches.ts';
import { Deployer } from '../features/deploy/deployer.ts';
import { Directory } from '../features/directory/directory.ts';
import { MigrationCoordinator } from '../features/mobility/coordinator.ts';
import { LocationRegistry } from '../features/mobility/location-registry.ts';
import { Reports } from '../features/reports/reports.ts';
import type { Retention } from '../features/reports/retention.ts';
import { Trace } from '../features/trace/trace.ts';
import { Audit } from './access/audit.ts';
import { Tokens } from './access/tokens.ts';
import { Fleet, type Invitation } from './devices/fleet.ts';
import { hasAll } from './devices/labels.ts';
import { alertAbout } from './devices/trouble-alerts.ts';
import { checkRoot, loadIdentity, PARTITION } from './identity.ts';
import { SessionAcceptor } from './sessions/acceptor.ts';
import { AdmissionControl } from './sessions/admission.ts';
import { MailTransport } from './sessions/mail-transport.ts';

export interface GatewayOptions extends Retention {
  /** The fleet's root key. Needed the first time; from then on only a signed trust list changes it. */
  readonly rootKey?: Uint8Array;
  readonly visitors?: VisitorPolicy;
  onLog(line: LogLine): void;
  /** Runs once the fleet is known, and before any agent does. */
  prepare?(gateway: Gateway): Promise<void>;
}

/** A node that also stores and forwards for a fleet of devices. */
export class Gateway {
  readonly fleet: Fleet;
  readonly branches: Branches;
  readonly deployer: Deployer;
  readonly tokens: Tokens;
  readonly audit: Audit;
  readonly fieldOffice: Reports;
  readonly trace = new Trace();
  readonly directory: Directory;
  readonly travel: MigrationCoordinator;
  readonly restoration: Restoration;
  readonly #switchboard: SessionAcceptor;
  readonly #transports: Pick<Transport, 'close'>[] = [];
  #postOffice: MailTransport | undefined;

  static async open(machine: LinkedMachine, options: GatewayOptions): Promise<Gateway> {
    let gateway: Gateway | undefined;
    const journal = await openJournal(machine, PARTITION, () => gateway?.node);
    const { rootKey, secretKey } = await loadIdentity(journal, machine, options.rootKey);
    const node = await Node.open(machine, journal, {
      name: GATEWAY,
      profile: PI,
      rootKey,
      trustsOwnClock: true,
      // Each device's queue has its own quota, which the fleet applies.
      outside: { send: (parcel) => gateway?.fleet.send(parcel), backlog: () => 0 },
      travel: {
        tell: (step) => gateway?.travel.hear(GATEWAY, step),
        busyLanes: () => [],
        taken: () => [],
        isAbroad: (address) => gateway?.travel.register.isAbroad(address) ?? false,
      },
      visitors: options.visitors,
      onQuestion: (message) => (gateway as Gateway).travel.answer(message),
      onLog: options.onLog,
      onMessage: (parcel) => gateway?.trace.add(parcel, gateway.node.services.time.now()),
      onAnswer: (message, to) => (gateway as Gateway).#hear(message, to),
    });
    gateway = new Gateway(machine, node, machine.keyPairFrom(secretKey), rootKey, options);
    const { tokens, audit, travel, fleet, deployer, fieldOffice } = gateway;
    for (const part of [tokens, audit, travel.register, fleet, travel, fieldOffice, deployer]) await part.restore();
    checkRoot(options.rootKey, rootKey, gateway.deployer.trust.current.root);
    await gateway.restoration.restore();
    await options.prepare?.(gateway);
    await gateway.directory.restore();
    await node.boot();
    await gateway.branches.restore();
    return gateway;
  }

  private constructor(
    private readonly machine: LinkedMachine,
    readonly node: Node,
    readonly own: KeyPair,
    readonly rootKey: Uint8Array,
    options: GatewayOptions,
  ) {
    this.tokens = new Tokens(node.services);
    this.audit = new Audit(node.services);
    const register = new LocationRegistry(node.services);
    this.fleet = new Fleet(node, {
      onChange: (member) => {
        this.deployer.reconsider(member);
        this.fieldOffice.silences.review(member);
      },
      onReport: (member, agent) => {
        this.deployer.observe(member, agent);
        this.#reviewServices(member.name, agent);
      },
      onBehind: (member) => this.restoration.suspect(member),
      onReset: (member) => {
        this.deployer.reset(member);
        this.directory.forget(member.name);
      },
      placeOf: register.placeOf,
      divert: (parcel, from) => {
        const rest = this.travel.forward(parcel, from);
        if (!rest) this.trace.add(parcel, node.services.time.now());
        return rest;
      },
      onStep: (from, content) => this.travel.read(from, content),
      onRemoved: (name) => this.travel.onRemoved(name),
      onTurnedAway: (name) => this.travel.onTurnedAway(name),
      onStrayReport: (device, name, status) => this.travel.onStrayReport(device, name, status),
      holdStray: (device, parcel) => this.travel.census.hold(device, 'newer', parcel),
      onRemoving: (member) => {
        this.branches.owners.forget(member);
        this.deployer.forget(member);
        this.travel.onRemoving(member);
        this.directory.forget(member.name);
        this.fieldOffice.silences.forget(member);
      },
    });
    this.deployer = new Deployer(node, this.fleet, this.audit, register, rootKey, {
      onReported: (device, findings) => {
        this.travel.census.take(device);
        this.restoration.takeIn(device, findings);
      },
      alert: (text) => this.#alert(text),
    });
    this.travel = new MigrationCoordinator(node, this.fleet, this.deployer, register, (address) =>
      this.#reviewServices(GATEWAY, address),
    );
    this.restoration = new Restoration(node, this.fleet, this.deployer, {
      onRestored: () => this.travel.census.doubtAll(),
      onSuspected: (device) => this.travel.census.doubt(device),
      alert: (text) => this.#alert(text),
      acknowledge: (text) => {
        const { alerts } = this.fieldOffice;
        for (const alert of alerts.list(OWNER)) if (alert.text === text) alerts.acknowledge(alert.number, OWNER);
      },
    });
    this.audit.checkAdmits = (caller) => this.restoration.checkAdmits(caller);
    const desk = new AdmissionControl(
      node,
      this.fleet,
      (...handover) => this.branches.owners.handOver(...handover),
      () => !this.restoration.isWaiting,
    );
    this.#switchboard = new SessionAcceptor(machine, own, desk);
    this.branches = new Branches(node, this.fleet, desk);
    this.fieldOffice = new Reports(node, this.fleet, options);
    this.directory = new Directory(node, this.fleet, this.deployer);
  }

  /** Starts taking devices over a transport, which the gateway closes when it closes. */
  async attach(transport: Transport): Promise<void> {
    await transport.start(this.#switchboard);
    this.#transports.push(transport);
  }

  async attachMail(mailer: Mailer): Promise<void> {
    const postOffice = new MailTransport(this.machine, this.node, this.own, this.fleet, this.branches, mailer);
    this.#postOffice = postOffice;
    await this.restoration.onceConfirmed(async () => {
      await postOffice.start();
      this.#transports.push(postOffice);
      // They may not write for days, so nothing else would have them looked at.
      for (const member of this.fleet.members) if (member.correspondence) this.deployer.reconciler.review(member);
    });
  }

  /** Packets and mail that belonged to no device. */
  get dropped(): number {
    return this.#switchboard.dropped + this.branches.dropped + (this.#postOffice?.dropped ?? 0);
  }

  /** Makes a join token, and resolves once it is on disk. */
  async enroll(name: string, lifetime: number, invitation: Invitation = {}): Promise<JoinToken> {
    const secret = this.fleet.invite(name, lifetime, invitation);
    await this.node.services.journal.committed();
    return {
      name,
      isShared: invitation.uses !== undefined,
      rootKey: this.rootKey,
      gatewayKey: this.own.publicKey,
      secret,
    };
  }

  /** Who holds the named API token that has this digest. */
  callerWith(digest: string): Caller | undefined {
    const { fleet } = this;
    const token = this.tokens.find(digest);
    const labelsOf = (node: string): Caller['labels'] => (fleet.has(node) ? fleet.find(node).labels : {});
    const hasLapsed = (): boolean => !this.tokens.find(digest);
    return token && { ...token, reaches: (node) => hasAll(labelsOf(node), token.labels), hasLapsed };
  }

  async close(): Promise<void> {
    this.#switchboard.close();
    this.branches.close();
    this.deployer.close();
    this.travel.close();
    this.fieldOffice.close();
    this.directory.close();
    await Promise.all(this.#transports.map((transport) => transport.close()));
    await this.node.close();
    for (const member of this.fleet.members) member.close();
    await this.node.services.journal.close();
  }

  #reviewServices(node: string, agent: string): void {
    this.directory.roster
      .review(node, agent)
      .catch((error) => this.node.notice(`cannot list the services of ${agent}: ${messageOf(error)}`, 'error'));
  }

  #alert(text: string): void {
    this.node.notice(text, 'error');
    alertAbout(this.node, GATEWAY, text);
  }

  #hear(answer: Message, to: string): void {
    if (to !== MANAGER) this.audit.hear(answer);
    else if (nameOf(answer.sender) === MANAGER) this.deployer.hear(answer);
  }
}
