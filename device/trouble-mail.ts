import { Alarm } from '../runtime/base/clock.ts';
import { sealBag } from '../runtime/link/mail/bag.ts';
import type { LinkedMachine } from '../runtime/node/machine.ts';
import type { Credentials } from './dialer.ts';
import type { MailRoute } from './mail-link.ts';

/** Nothing acknowledges such a bag, so while a trouble lasts another goes after this many of the mailer's resend times. */
const REPEAT_FACTOR = 24;

/** Mails a device's troubles in a bag with no cargo and no receipts, which unlike any other needs no commit. */
export class TroubleMail {
  readonly #alarm: Alarm;
  #isClosed = false;

  constructor(
    private readonly machine: LinkedMachine,
    private readonly route: MailRoute,
    private readonly credentials: Credentials,
    private readonly isLive: () => boolean,
  ) {
    this.#alarm = new Alarm(machine.clock, () => this.#send());
  }

  /** The troubles have changed, or the session that carried them has ended. */
  wake(): void {
    if (!this.#isClosed) this.#alarm.set(this.route.mailer.gather);
  }

  close(): void {
    this.#isClosed = true;
    this.#alarm.clear();
  }

  #send(): void {
    if (this.isLive()) return;
    const { mailer, gateway } = this.route;
    const { own, gatewayKey } = this.credentials;
    const hello = this.credentials.hello();
    const bag = { hello, address: mailer.address, acknowledged: [], cargo: [], asks: false, refusal: undefined };
    if (hello.troubles) this.#alarm.set(mailer.resend * REPEAT_FACTOR);
    mailer.send(gateway, gatewayKey, sealBag(this.machine, own, gatewayKey, bag)).catch(() => {
      if (!this.#isClosed) this.#alarm.set(mailer.resend);
    });
  }
}
