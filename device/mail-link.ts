import { Alarm } from '../runtime/base/clock.ts';
import { sameBytes } from '../runtime/encoding/bytes.ts';
import type { Channel } from '../runtime/link/channel.ts';
import type { Refusal } from '../runtime/link/greetings.ts';
import { openBag, sealBag } from '../runtime/link/mail/bag.ts';
import { Correspondence } from '../runtime/link/mail/correspondence.ts';
import type { Mailer, Verdict } from '../runtime/link/mail/mailer.ts';
import type { Troubles } from '../runtime/node/health/troubles.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Credentials } from './dialer.ts';

/** Nothing acknowledges a bag of troubles, so while one lasts another goes after this many of the mailer's resend times. */
const REPEAT_FACTOR = 24;

export interface MailRoute {
  readonly mailer: Mailer;
  /** The gateway's mail address. */
  readonly gateway: string;
}

export interface MailLinkEvents {
  isLive(): boolean;
  /** The gateway has written, so it knows this device. */
  onHeard(): void;
  onRefused(refusal: Refusal): void;
}

/** A device's link of last resort: it carries messages while no session does. */
export class MailLink {
  readonly #correspondence: Correspondence;
  /** Unset by `stopMailingTroubles`. */
  #troubleAlarm: Alarm | undefined;

  constructor(
    private readonly machine: LinkedMachine,
    private readonly channel: Channel,
    private readonly troubles: Troubles,
    private readonly route: MailRoute,
    private readonly credentials: Credentials,
    private readonly events: MailLinkEvents,
  ) {
    this.#correspondence = new Correspondence(machine, credentials.own, route.mailer, {
      channel,
      key: credentials.gatewayKey,
      address: () => route.gateway,
      isLive: events.isLive,
      hello: credentials.hello,
    });
    this.#troubleAlarm = new Alarm(machine.clock, () => this.#mailTroubles());
    troubles.changed.on(() => this.#troubleAlarm?.set(route.mailer.gather));
  }

  start(): Promise<void> {
    const { notice } = this.channel.events;
    this.#correspondence.introduce();
    return this.route.mailer.start({
      bag: (sealed) => this.#take(sealed),
      caughtUp: () => this.#correspondence.open(),
      bounced: (_, reason) => notice(`mail to the gateway bounced: ${reason}`),
      notice,
    });
  }

  /** The session has ended, so what is waiting goes by mail. */
  wake(): void {
    this.#correspondence.wake();
    if (this.troubles.hasAny) this.#troubleAlarm?.set(this.route.mailer.gather);
  }

  /** Call it before the session is ended on purpose, which is no reason to write. */
  stopMailingTroubles(): void {
    this.#troubleAlarm?.clear();
    this.#troubleAlarm = undefined;
  }

  async close(): Promise<void> {
    await this.#correspondence.close();
    await this.route.mailer.close();
  }

  /** Troubles go in a bag with no cargo and no receipts, which unlike any other needs no commit. */
  #mailTroubles(): void {
    if (this.events.isLive()) return;
    const { mailer, gateway } = this.route;
    const { own, gatewayKey } = this.credentials;
    const hello = this.credentials.hello();
    const bag = { hello, address: mailer.address, acknowledged: [], cargo: [], asks: false, refusal: undefined };
    if (hello.troubles) this.#troubleAlarm?.set(mailer.resend * REPEAT_FACTOR);
    const sealed = sealBag(this.machine, own, gatewayKey, bag);
    mailer.send(gateway, gatewayKey, sealed).catch(() => this.#troubleAlarm?.set(mailer.resend));
  }

  async #take(sealed: Uint8Array): Promise<Verdict> {
    const opened = openBag(this.machine, this.credentials.own, sealed);
    if (!opened || !sameBytes(opened.senderKey, this.credentials.gatewayKey)) {
      this.channel.counts.dropped++;
      return 'foreign';
    }
    if (opened.bag.refusal) {
      this.events.onRefused(opened.bag.refusal);
      return 'taken';
    }
    this.events.onHeard();
    return this.#correspondence.take(opened.bag);
  }
}
