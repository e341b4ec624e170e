import { messageOf } from '../../../runtime/base/errors.ts';
import { RELEASE } from '../../../runtime/base/release.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { fromHex } from '../../../runtime/encoding/bytes.ts';
import { type Hello, PROTOCOL, type Refusal } from '../../../runtime/link/greetings.ts';
import { openBag, sealBag } from '../../../runtime/link/mail/bag.ts';
import { Correspondence } from '../../../runtime/link/mail/correspondence.ts';
import type { Mailer, Verdict } from '../../../runtime/link/mail/mailer.ts';
import type { KeyPair } from '../../../runtime/link/noise.ts';
import { LANES, type Numbering } from '../../../runtime/link/outbox.ts';
import type { LinkedMachine } from '../../../runtime/node/machine.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { AdmissionControl } from './admission.ts';
import type { Fleet } from './fleet.ts';
import type { Member } from './member.ts';

const BOUNCE_PREFIX = 'mail to it bounced';

/** The gateway's mailbox, and its correspondence with each device that has written to it. */
export class MailTransport {
  /** Mail that looked like a bag for this gateway and was not. */
  dropped = 0;
  #hasCaughtUp = false;

  constructor(
    private readonly machine: LinkedMachine,
    private readonly node: Node,
    private readonly own: KeyPair,
    private readonly fleet: Fleet,
    private readonly admission: AdmissionControl,
    private readonly mailer: Mailer,
  ) {}

  start(): Promise<void> {
    for (const member of this.fleet.members) if (member.record.mail) this.#correspondenceWith(member);
    return this.mailer.start({
      bag: (sealed) => this.#take(sealed),
      caughtUp: () => {
        this.#hasCaughtUp = true;
        for (const member of this.fleet.members) member.correspondence?.open();
      },
      bounced: (recipient, reason) => this.#reportBounce(recipient, reason),
      notice: (text) => this.node.notice(text),
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.fleet.members].map((member) => member.correspondence?.close()));
    await this.mailer.close();
  }

  async #take(sealed: Uint8Array): Promise<Verdict> {
    // A bag's numbering leaves out all that any gateway has acknowledged, so that must be taken first.
    if (this.node.services.journal.trouble || !(await this.admission.catchUp())) return 'early';
    const opened = openBag(this.machine, this.own, sealed);
    const member = opened ? this.fleet.admit(opened.senderKey, opened.bag.hello) : 'unknown';
    // A stranger gets no answer, or the gateway could be made to send mail to anybody.
    if (!opened || member === 'unknown') {
      this.dropped++;
      return 'foreign';
    }
    const { senderKey, bag } = opened;
    if (typeof member === 'string') return this.#refuse(senderKey, bag.address, member);
    if (member.record.problem?.startsWith(BOUNCE_PREFIX)) member.update({ problem: undefined });
    member.update({ mail: bag.address });
    member.greet(bag.hello);
    member.channel.counts.receivedBytes += sealed.length;
    // It may be from a later boot than a connection that is still on its way.
    if (bag.cargo.length > 0) member.tickets.voidAll();
    const verdict = await this.#correspondenceWith(member).take(bag);
    member.presence?.onMail?.();
    return verdict;
  }

  #correspondenceWith(member: Member): Correspondence {
    member.correspondence ??= new Correspondence(this.machine, this.own, this.mailer, {
      channel: member.channel,
      key: fromHex(member.record.key as string),
      address: () => member.record.mail,
      isLive: () => member.presence !== undefined,
      hello: () => this.#hello(member.channel.outbox.numbering()),
    });
    if (this.#hasCaughtUp) member.correspondence.open();
    return member.correspondence;
  }

  async #refuse(key: Uint8Array, address: string, refusal: Refusal): Promise<Verdict> {
    const hello = this.#hello(LANES.map(() => [0, 0, 0]));
    const sealed = sealBag(this.machine, this.own, key, {
      hello,
      address: this.mailer.address,
      acknowledged: [],
      cargo: [],
      asks: false,
      refusal,
    });
    await this.mailer.send(address, key, sealed).catch((error) => this.node.notice(messageOf(error)));
    return 'taken';
  }

  #hello(numbering: Numbering): Hello {
    return {
      protocol: PROTOCOL,
      run: this.node.run,
      profile: 'gateway',
      release: RELEASE,
      numbering,
      secret: undefined,
      clock: [this.node.run, this.node.services.time.stepped],
    };
  }

  #reportBounce(recipient: string, reason: string): void {
    const member = [...this.fleet.members].find(
      ({ record }) => record.key && fingerprintOf(fromHex(record.key)) === recipient,
    );
    member?.update({ problem: `${BOUNCE_PREFIX}: ${reason}` });
    this.node.notice(`mail to ${member?.name ?? 'a device'} bounced: ${reason}`);
  }
}
