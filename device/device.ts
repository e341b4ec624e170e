import { GATEWAY } from '../runtime/acl/address.ts';
import { Emitter } from '../runtime/base/emitter.ts';
import { MidgeError } from '../runtime/base/errors.ts';
import { linkLimitOf, type Profile } from '../runtime/base/profiles.ts';
import { RELEASE } from '../runtime/base/release.ts';
import { type FeatureSettings, nodeFeatures } from '../runtime/features/index.ts';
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
import { Features } from '../runtime/node/feature.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Confirmation } from '../runtime/node/manager/status-report.ts';
import { Node } from '../runtime/node/node.ts';
import { Journal } from '../runtime/store/journal.ts';
import type { Store } from '../runtime/store/store.ts';
import { defineValue } from '../runtime/store/table.ts';
import { DEVICE_FEATURES } from './features.ts';
import { GatewayClock } from './gateway-clock.ts';
import { IDENTITY, type Identity, loadIdentity } from './identity.ts';
import { MailLink, type MailRoute } from './mail-link.ts';
import { EXPLANATIONS } from './refusals.ts';
import { StatusReporter } from './status-reporter.ts';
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
  readonly reporter: StatusReporter;
  readonly expiry: Expiry;
  readonly refused = new Emitter<[refusal: Refusal]>();
  /** Why the gateway turned it away, unless it has let it in since. */
  refusal: Refusal | undefined;
  readonly #gatewayClock: GatewayClock;
  readonly #features = new Features<Device>();
  /** The store has been repaired, and the gateway has not yet confirmed a hello that says so. */
  #isRepairUntold = false;
  #uplink: Uplink | undefined;
  #mail: MailLink | undefined;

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
    const device = new Device(machine, node, identity, options);
    for (const part of [device.channel, device.#gatewayClock, device.reporter]) await part.restore();
    await device.#features.open(device, DEVICE_FEATURES);
    await device.#recallRepair();
    return device;
  }

  private constructor(
    private readonly machine: LinkedMachine,
    readonly node: Node,
    private identity: Identity,
    private readonly options: DeviceOptions,
  ) {
    const { router, deliveries, services } = node;
    this.reporter = new StatusReporter(node);
    this.#gatewayClock = new GatewayClock(services);
    this.ui = node.features.use(ui());
    this.channel = this.#newChannel();
    const { outbox } = this.channel;
    this.expiry = new Expiry(services, outbox, (receiverNode) => receiverNode !== identity.name);
    const timeCorrector = new TimeCorrector(services.time, outbox, (...report) => this.ui.typedTimeOf(...report));
    services.time.clockSet.on((...steps) => this.expiry.followStep(...steps));

    router.uplink = {
      send: (parcel) => this.expiry.add(timeCorrector.correct(parcel)),
      backlog: (sender) => (sender === undefined ? outbox.bytes : outbox.bytesFrom(sender)),
    };
    outbox.acknowledged.on((message) => deliveries.handedOver(message, GATEWAY));
    router.addControlHandler(({ performative, content }) => {
      if (performative !== 'confirm' || !Array.isArray(content)) return false;
      deliveries.advance(...(content as Confirmation), 'delivered');
      return true;
    });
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
    const credentials = { own, gatewayKey: this.identity.gatewayKey, hello: () => this.#hello() };
    const { transports, mail } = await options.openLinks(this.identity, own);
    this.#uplink = new Uplink(machine, channel, node, transports, credentials, {
      onLink: (label) => this.#onLink(label),
      onRefused: (refusal) => this.#onRefused(refusal),
      onPong: () => this.#noteRepairTold(),
      onClock: (run, stepped) => this.#gatewayClock.hear(run, stepped),
    });
    if (mail) {
      const { troubles } = node;
      const hello = (): Hello => ({
        ...this.#hello(),
        troubles: troubles.hasAny ? troubles.current : undefined,
        clock: this.#gatewayClock.mark,
      });
      const byMail = { ...credentials, hello };
      this.#mail = new MailLink(machine, channel, troubles, mail, byMail, {
        isLive: () => this.link !== undefined,
        onHeard: () => this.#onMail(),
        onRefused: (refusal) => this.#onRefused(refusal),
      });
    }
    await this.#uplink.start();
    await this.#mail?.start();
    await node.boot();
    await this.#features.start();
  }

  async close(): Promise<void> {
    this.#mail?.stopMailingTroubles();
    await this.#uplink?.close();
    await this.#mail?.close();
    this.expiry.close();
    await this.#features.close();
    await this.node.close();
    await this.node.services.journal.close();
  }

  #hello(): Hello {
    const { isEnrolled, secret, name } = this.identity;
    return {
      protocol: PROTOCOL,
      run: this.node.run,
      profile: this.options.profile.name,
      release: RELEASE,
      numbering: this.channel.outbox.numbering(),
      secret: isEnrolled ? undefined : secret,
      name: isEnrolled ? undefined : name,
      isRepaired: this.#isRepairUntold,
    };
  }

  #newChannel(): Channel {
    const { node, options } = this;
    return new Channel(node.services.journal, GATEWAY, this.name, node.run, {
      receive: (parcel) => node.router.receive(parcel, GATEWAY),
      // Every message may need an answer, so none is taken while answers cannot leave.
      hasRoom: () => node.router.backlog() < options.profile.storage,
      mustWait: (parcel) => node.mustWait(parcel),
      largestMessage: () => linkLimitOf(options.profile),
      notice: (text) => node.notice(text),
      onBreak: ({ cause, text }) => {
        node.notice(text);
        this.reporter.reportAll(text, cause === 'copied');
      },
    });
  }

  async #recallRepair(): Promise<void> {
    const { journal } = this.node.services;
    if (journal.losses) REPAIRED.put(journal, true);
    this.#isRepairUntold = this.channel.isRepaired = (await REPAIRED.get(journal)) !== undefined;
    // Repeated at each boot until the gateway has heard, since a repair also hides any other break in the numbering.
    if (this.#isRepairUntold)
      this.reporter.reportAll('this node has had its damaged data repaired, so its disk may be failing.');
  }

  #noteRepairTold(): void {
    if (this.#isRepairUntold) REPAIRED.delete(this.node.services.journal);
    this.#isRepairUntold = false;
  }

  #onLink(label: string | undefined): void {
    this.node.host.setLink(label !== undefined);
    this.ui.setLink(label !== undefined);
    if (label === undefined) {
      this.node.notice(`the link is down. Messages ${this.#mail ? 'go by mail' : 'wait on this device'}.`);
      this.#mail?.wake();
      return;
    }
    this.refusal = undefined;
    this.#noteEnrolled();
    this.node.notice(`${this.name} is connected over ${label}.`, 'info');
  }

  #onMail(): void {
    this.#uplink?.forgetAttempts();
    this.#noteRepairTold();
    this.ui.setRefusal(undefined);
    this.#noteEnrolled();
  }

  #noteEnrolled(): void {
    if (this.identity.isEnrolled) return;
    this.identity = { ...this.identity, isEnrolled: true };
    IDENTITY.put(this.node.services.journal, this.identity);
  }

  #onRefused(refusal: Refusal): void {
    this.refusal = refusal;
    this.ui.setRefusal(refusal);
    this.refused.emit(refusal);
    if (this.identity.isEnrolled) this.node.notice(EXPLANATIONS[refusal], 'error');
    else this.options.onRejected(new MidgeError('denied', EXPLANATIONS[refusal]), this);
  }
}
