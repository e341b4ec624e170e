import PostalMime from 'postal-mime';
import { fingerprintOf } from '../../../bundle/signed.ts';
import type { MailEvents, Mailer, Verdict } from '../../../link/mail/mailer.ts';
import { type Folder, MailAccount } from './account.ts';
import type { MailSettings } from './settings.ts';

const ATTACHMENT = 'midge.bag';

/** Bags go out by SMTP and come in by IMAP. Only mail whose subject names this node's key is ever fetched. */
export class MailClient implements Mailer {
  readonly address: string;
  readonly gather: number;
  readonly resend: number;
  readonly #id: string;
  readonly #account: MailAccount;

  constructor(settings: MailSettings, ownKey: Uint8Array) {
    this.#account = new MailAccount(settings);
    ({ address: this.address, gather: this.gather, resend: this.resend } = settings);
    this.#id = fingerprintOf(ownKey);
  }

  async start(events: MailEvents): Promise<void> {
    this.#account.watch({ ...events, collect: (folder) => this.#collect(folder, events) });
  }

  async send(to: string, recipientKey: Uint8Array, sealed: Uint8Array): Promise<void> {
    await this.#account.send({
      to,
      subject: `Midge to-${fingerprintOf(recipientKey)} from-${this.#id}`,
      text: 'This mail carries encrypted messages for a Midge node, which deletes it once it has them.',
      attachments: [{ filename: ATTACHMENT, contentType: 'application/octet-stream', content: Buffer.from(sealed) }],
    });
  }

  close(): Promise<void> {
    return this.#account.close();
  }

  async #collect({ find, offer }: Folder, events: MailEvents): Promise<void> {
    for (const uid of await find({ header: { 'content-type': 'delivery-status' }, body: `from-${this.#id}` })) {
      await offer(uid, async (source) => this.#readBounce(source, events));
    }
    // Mail that came ahead of its turn gets another chance whenever some other has been taken.
    for (let waiting = await find({ subject: `to-${this.#id}` }), count = -1; waiting.length !== count; ) {
      count = waiting.length;
      const early: number[] = [];
      for (const uid of waiting)
        if ((await offer(uid, (source) => readBag(source, events))) === 'early') early.push(uid);
      waiting = early;
    }
  }

  /** RFC 3464. */
  #readBounce(source: Buffer, events: MailEvents): Verdict {
    const report = source.toString('latin1').replace(/\r?\n[ \t]+/g, ' ');
    const recipient = new RegExp(`to-([0-9a-f]{16}) from-${this.#id}`).exec(report)?.[1];
    if (!recipient || !/^Action: *failed/im.test(report)) return 'foreign';
    const reason = /^Diagnostic-Code: *(?:smtp; *)?(.{1,200})/im.exec(report) ?? /^Status: *(.{1,200})/im.exec(report);
    events.bounced(recipient, reason?.[1] ?? 'no reason was given');
    return 'taken';
  }
}

async function readBag(source: Buffer, events: MailEvents): Promise<Verdict> {
  const mail = await PostalMime.parse(source).catch(() => undefined);
  const bag = mail?.attachments.find(({ filename }) => filename === ATTACHMENT);
  return bag && typeof bag.content !== 'string' ? events.bag(new Uint8Array(bag.content)) : 'foreign';
}
