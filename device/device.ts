import { GATEWAY } from '../runtime/acl/address.ts';
import { MidgeError } from '../runtime/base/errors.ts';
import { linkLimitOf, type Profile } from '../runtime/base/profiles.ts';
import { RELEASE } from '../runtime/base/release.ts';
import { type FeatureSettings, nodeFeatures } from '../runtime/features/index.ts';
import { linkOver } from '../runtime/features/mobility/channel-link.ts';
import { mobility } from '../runtime/features/mobility/feature.ts';
import type { Mobility } from '../runtime/features/mobility/mobility.ts';
import { TimeCorrector } from '../runtime/features/reports/time-corrector.ts';
import { ui } from '../runtime/features/ui/feature.ts';
import type { Ui } from '../runtime/features/ui/ui.ts';
import type { LogLine } from '../runtime/host/log-buffer.ts';
import { Channel } from '../runtime/link/channel.ts';
import { type Hello, PROTOCOL, type Refusal } from '../runtime/link/greetings.ts';
import type { JoinToken } from '../runtime/link/join-token.ts';
import type { KeyPair } from '../runtime/link/noise.ts';
import type { Transport } from '../runtime/link/transport.ts';
import { Expiry } from '../runtime/node/delivery/expiry.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Confirmation } from '../runtime/node/manager/status-report.ts';
import { Node } from '../runtime/node/node.ts';
import { Journal } from '../runtime/store/journal.ts';
import type { Store } from '../runtime/store/store.ts';
import { defineValue } from '../runtime/store/table.ts';
import type { Credentials } from './dialer.ts';
import { GatewayClock } from './gateway-clock.ts';
import { IDENTITY, type Identity, loadIdentity } from './identity.ts';
import { MailLink, type MailRoute } from './mail-link.ts';
import { EXPLANATIONS } from './refusals.ts';
import { StatusReporter } from './status-reporter.ts';
import { TroubleMail } from './trouble-mail.ts';
import { Uplink } from './uplink.ts';

export interface Links {
  /** In order of preference. */
  readonly transports: readonly Transport[];
  readonly mail?: MailRoute;
}

export interface DeviceOptions extends FeatureSettings {
  readonly profile: Profile;
  /** Needed until the device has joined. */
  readonly token?: JoinToken;
  /** The name to join under, with a token that many devices share. The default is random. */
  readonly name?: string;
  /** For a device with a battery-backed or satellite clock. */
  readonly trustsOwnClock?: boolean;
  /** The time zone in which its user types and reads times. The default is the computer's own. */
  readonly zone?: string;
  openLinks(identity: Identity, own: KeyPair): Promise<Links>;
  onLog(line: LogLine): void;
  /** The gateway will not let it join. Once it has joined, a refusal is only logged, and its agents go on. */
  onRejected(reason: MidgeError, device: Device): void;
}

export const PARTITION = 'device';
/** Stored from a repair of the store until the gateway has heard of it. */
const REPAIRED = defineValue<true>('repaired');

/** A node with links to a gateway. Its agents run whether or not any link is up. */
export class Device {
  readonly channel: Channel;
  readonly ui: Ui;
  /** Why the gateway turned it away, unless it has let it in since. */
  refusal: Refusal | undefined;
  readonly #reporter: StatusReporter;
  readonly #expiry: Expiry;
  readonly #gatewayClock: GatewayClock;
  readonly #mobility: Mobility | undefined;
  /** The store has been repaired, and the gateway has not yet confirmed a hello that says so. */
  #isRepairUntold = false;
  #uplink: Uplink | undefined;
  #mail: MailLink | undefined;
  #troubleMail: TroubleMail | undefined;

  /** Whether it has been given a join token, and so opens without one. */
  static async hasIdentity(store: Store): Promise<boolean> {
    return (await store.get(PARTITION, IDENTITY.key)) !== undefined;
  }

  static async open(machine: LinkedMachine, options: DeviceOptions): Promise<Device> {
    const journal = await Journal.open(machine.store, PARTITION, machine.clock);
    const identity = await loadIdentity(journal, options, machine.randomBytes);
    const node = await Node.open(machine, journal, {
      name: identity.name,
      profile: options.profile,
      onLog: options.onLog,
      rootKey: identity.rootKey,
      trustsOwnClock: options.trustsOwnClock ?? false,
      features: [...nodeFeatures(options), ui(options.zone)],
    });
    const device = new Device(machine, journal, node, identity, options);
    await device.channel.restore();
    await device.#gatewayClock.restore();
    await device.#reporter.restore();
    await device.#recallRepair();
    return device;
  }

  private constructor(
    private readonly machine: LinkedMachine,
    private readonly journal: Journal,
    readonly node: Node,
    private identity: Identity,
    private readonly options: DeviceOptions,
  ) {
    const { router, deliveries, services } = node;
    this.#reporter = new StatusReporter(node);
    this.#gatewayClock = new GatewayClock(journal, services.time);
    this.#mobility = node.features.find(mobility);
    this.ui = node.features.use(ui());
    this.channel = this.#newChannel();
    const { outbox } = this.channel;
    const isMoving = (sender: string): boolean => this.#mobility?.records.frozen.has(sender) ?? false;
    const expiry = new Expiry(services, outbox, (receiverNode) => receiverNode !== identity.name, isMoving);
    const timeCorrector = new TimeCorrector(services.time, outbox, (...report) => this.ui.typedTimeOf(...report));
    this.#expiry = expiry;
    services.time.clockSet.on((...steps) => expiry.followStep(...steps));

    router.uplink = {
      send: (parcel) => expiry.add(timeCorrector.correct(parcel)),
      backlog: (sender) => (sender === undefined ? outbox.bytes : outbox.bytesFrom(sender)),
    };
    outbox.acknowledged.on((message) => deliveries.handedOver(message, GATEWAY));
    router.addControlHandler(({ performative, content }) => {
      if (performative !== 'confirm' || !Array.isArray(content)) return false;
      deliveries.advance(...(content as Confirmation), 'delivered');
      return true;
    });
    this.#mobility?.connect(linkOver(this.channel, identity.name));
  }

  get name(): string {
    return this.identity.name;
  }

  get enrolment(): Pick<Identity, 'isEnrolled' | 'gatewayKey' | 'rootKey'> {
    return this.identity;
  }

  get link(): string | undefined {
    return this.#uplink?.link;
  }

  /** Opens the links, then starts the agents. */
  async start(): Promise<void> {
    const { machine, node, channel, options } = this;
    const own = machine.keyPairFrom(this.identity.secretKey);
    const credentials: Credentials = {
      own,
      gatewayKey: this.identity.gatewayKey,
      hello: () => ({
        protocol: PROTOCOL,
        run: node.run,
        profile: options.profile.name,
        release: RELEASE,
        numbering: channel.outbox.numbering(),
        secret: this.identity.isEnrolled ? undefined : this.identity.secret,
        name: this.identity.isEnrolled ? undefined : this.identity.name,
        isRepaired: this.#isRepairUntold,
      }),
    };
    const { transports, mail } = await options.openLinks(this.identity, own);
    const events = {
      isLive: () => this.link !== undefined,
      onHeard: () => {
        this.#uplink?.forgetAttempts();
        this.#noteRepairTold();
        this.ui.setRefusal(undefined);
        this.#noteEnrolled();
      },
      onPong: () => this.#noteRepairTold(),
      onLink: (label: string | undefined) => this.#onLink(label),
      onRefused: (refusal: Refusal) => this.#onRefused(refusal),
      notice: (text: string) => node.notice(text),
      onClock: (run: number, stepped: number) => this.#gatewayClock.hear(run, stepped),
      troubles: () => node.troubles.current,
    };
    this.#uplink = new Uplink(machine, channel, node.services.time, transports, credentials, events);
    if (mail) {
      const { troubles } = node;
      const hello = (): Hello => ({
        ...credentials.hello(),
        troubles: troubles.hasAny ? troubles.current : undefined,
        clock: this.#gatewayClock.mark,
      });
      this.#mail = new MailLink(machine, channel, mail, { ...credentials, hello }, events);
      this.#troubleMail = new TroubleMail(machine, mail, { ...credentials, hello }, events.isLive);
    }
    node.troubles.changed.on(() => {
      this.#uplink?.beat();
      this.#troubleMail?.wake();
    });
    await this.#uplink.start();
    await this.#mail?.start();
    await node.boot();
  }

  async close(): Promise<void> {
    this.#troubleMail?.close();
    await this.#uplink?.close();
    await this.#mail?.close();
    this.#expiry.close();
    await this.node.close();
    await this.journal.close();
  }

  #newChannel(): Channel {
    const { node, options } = this;
    return new Channel(this.journal, GATEWAY, this.name, node.run, {
      receive: (parcel) => node.router.receive(parcel, GATEWAY),
      // Every message may need an answer, so none is taken while answers cannot leave.
      hasRoom: () => node.router.backlog() < options.profile.storage,
      mustWait: (parcel) => node.mustWait(parcel),
      largestMessage: () => linkLimitOf(options.profile),
      notice: (text) => node.notice(text),
      onBreak: ({ cause, text }) => {
        node.notice(text);
        this.#reporter.reportAll(text, cause === 'copied');
      },
    });
  }

  async #recallRepair(): Promise<void> {
    const { journal } = this;
    if (journal.losses) REPAIRED.put(journal, true);
    this.#isRepairUntold = this.channel.isRepaired = (await REPAIRED.get(journal)) !== undefined;
    // Repeated at each boot until the gateway has heard, since a repair also hides any other break in the numbering.
    if (this.#isRepairUntold)
      this.#reporter.reportAll('this node has had its damaged data repaired, so its disk may be failing.');
  }

  #noteRepairTold(): void {
    if (this.#isRepairUntold) REPAIRED.delete(this.journal);
    this.#isRepairUntold = false;
  }

  #onLink(label: string | undefined): void {
    this.node.host.setLink(label !== undefined);
    this.ui.setLink(label !== undefined);
    if (label === undefined) {
      this.node.notice(`the link is down. Messages ${this.#mail ? 'go by mail' : 'wait on this device'}.`);
      this.#mail?.wake();
      if (this.node.troubles.hasAny) this.#troubleMail?.wake();
      return;
    }
    this.refusal = undefined;
    this.#noteEnrolled();
    this.node.notice(`${this.name} is connected over ${label}.`, 'info');
  }

  #noteEnrolled(): void {
    if (this.identity.isEnrolled) return;
    this.identity = { ...this.identity, isEnrolled: true };
    IDENTITY.put(this.journal, this.identity);
  }

  #onRefused(refusal: Refusal): void {
    this.refusal = refusal;
    this.ui.setRefusal(refusal);
    if (refusal === 'removed') this.#mobility?.expelVisitors();
    if (this.identity.isEnrolled) this.node.notice(EXPLANATIONS[refusal], 'error');
    else this.options.onRejected(new MidgeError('denied', EXPLANATIONS[refusal]), this);
  }
}
