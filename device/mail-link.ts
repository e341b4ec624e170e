import { sameBytes } from '../runtime/encoding/bytes.ts';
import type { Channel } from '../runtime/link/channel.ts';
import type { Refusal } from '../runtime/link/greetings.ts';
import { openBag } from '../runtime/link/mail/bag.ts';
import { Correspondence } from '../runtime/link/mail/correspondence.ts';
import type { Mailer, Verdict } from '../runtime/link/mail/mailer.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Credentials } from './dialer.ts';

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

  constructor(
    private readonly machine: LinkedMachine,
    private readonly channel: Channel,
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
  }

  async close(): Promise<void> {
    await this.#correspondence.close();
    await this.route.mailer.close();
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
