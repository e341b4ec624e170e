import { createHash } from 'node:crypto';
import PostalMime, { type Email } from 'postal-mime';
import { addressOf, nameOf } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError, quote, refuse } from '../../../runtime/base/errors.ts';
import { readXml, writeXml } from '../../../runtime/fipa/xml-form.ts';
import type { Verdict } from '../../../runtime/link/mail/mailer.ts';
import { decodeText } from '../../../runtime/platform/node/files.ts';
import { type Folder, MailAccount } from '../../../runtime/platform/node/mail/account.ts';
import { isSameSecret } from '../../../runtime/platform/node/secrets.ts';
import { defineValue } from '../../../runtime/store/table.ts';
import { AMS_ADDRESS } from '../fipa-platform/platform.ts';
import type { PeerExchange } from './peer-exchange.ts';
import { receiversOn } from './peer-queue.ts';
import { MAIL, type MailAgentSettings } from './settings.ts';

const TAKEN = defineValue<string[]>('bridge-mail-taken');
const REMEMBERED = 1024;

/** People and programs that write XML ACL by mail. Each is `NAME@mail`, and is answered only at its own address. */
export class MailAgents {
  readonly #account: MailAccount;
  /** Digests of the latest mail, so that one which is delivered or read twice runs once. */
  #taken: string[] = [];

  constructor(
    private readonly settings: MailAgentSettings,
    private readonly exchange: PeerExchange,
  ) {
    this.#account = new MailAccount(settings.account, exchange.node.services.clock);
  }

  async start(): Promise<void> {
    const { node } = this.exchange;
    this.#taken = (await TAKEN.get(node.services.journal)) ?? [];
    this.exchange.queueOf(MAIL).open({ maxInFlight: 1, send: (message) => this.#send(message) });
    this.#account.watch({ collect: (folder) => this.#collect(folder), notice: (text) => node.notice(text) });
  }

  close(): Promise<void> {
    return this.#account.close();
  }

  async #send(message: Message): Promise<void> {
    const { senders } = this.settings;
    const to = receiversOn(MAIL, message).map((receiver) => {
      if (Object.hasOwn(senders, nameOf(receiver))) return senders[nameOf(receiver)]?.address as string;
      throw new MidgeError('not-found', `${quote(receiver)} is not among the bridge's mail senders.`);
    });
    await this.#account.send({
      to: to.join(', '),
      subject: `${message.performative} from ${message.sender}`,
      text: `${writeXml(message)}\n`,
    });
  }

  async #collect({ find, offer }: Folder): Promise<void> {
    for (const { address } of Object.values(this.settings.senders))
      for (const uid of await find({ from: address })) await offer(uid, (source) => this.#read(source));
  }

  /** Mail without its sender's secret gets no answer, or a forged From could make the gateway write to anybody. */
  async #read(source: Buffer): Promise<Verdict> {
    const mail = await PostalMime.parse(source).catch(() => undefined);
    if (!mail || isAutomatic(mail)) return 'foreign';
    const from = mail.from?.address?.toLowerCase();
    const guess = /^[ \t]*secret:[ \t]*(\S+)/im.exec(mail.text ?? '')?.[1] ?? '';
    const isAuthentic = ([, { address, secret }]: [string, MailAgentSettings['senders'][string]]): boolean =>
      address === from && isSameSecret(guess, secret);
    const [name] = Object.entries(this.settings.senders).find(isAuthentic) ?? [];
    if (name === undefined) {
      this.exchange.warn(`left a mail from ${quote(from)} alone: it has no "Secret:" line with that sender's secret.`);
      return 'foreign';
    }
    const { journal } = this.exchange.node.services;
    const digest = createHash('sha256').update(mail.messageId ? `${name} ${mail.messageId}` : source);
    const id = digest.digest('base64').slice(0, 22);
    if (!this.#taken.includes(id)) {
      this.#taken = [...this.#taken.slice(1 - REMEMBERED), id];
      TAKEN.put(journal, this.#taken);
      this.#admit(mail, addressOf(name, MAIL));
    }
    await journal.committed();
    return 'taken';
  }

  #admit(mail: Email, sender: string): void {
    try {
      const message = readXml(xmlIn(mail), sender);
      if (message.replyTo?.some((address) => address !== sender))
        refuse(`answers go to ${sender}. Leave reply-to out.`);
      this.exchange.admit(MAIL, message);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      const content = { code: error.code, message: error.message };
      const complaint: Message = { performative: 'not-understood', sender: AMS_ADDRESS, receivers: [sender], content };
      this.exchange.queueOf(MAIL).post(pack(complaint));
    }
  }
}

/** Bounces and auto-replies (RFC 3834), which may quote a whole mail with its secret. */
function isAutomatic({ headers }: Email): boolean {
  const header = (name: string): string => headers.find(({ key }) => key === name)?.value.trim() ?? '';
  return (
    !/^(no\b|$)/i.test(header('auto-submitted')) ||
    /^(bulk|junk|list|auto_reply)/i.test(header('precedence')) ||
    /^multipart\/report/i.test(header('content-type')) ||
    header('return-path') === '<>' ||
    Boolean(header('x-autoreply') || header('x-autorespond'))
  );
}

/** An attachment comes first, since mail programs rewrap text. Quoted lines of an earlier mail do not count. */
function xmlIn({ attachments, text = '' }: Email): string {
  const file = attachments.find(({ filename }) => /\.xml$/i.test(filename ?? ''))?.content;
  if (file) return typeof file === 'string' ? file : decodeText(new Uint8Array(file), 'the attachment');
  const closing = '</fipa-message>';
  const start = text.search(/^[ \t]*(<\?xml[^<>]*>)?<fipa-message/m);
  const end = text.indexOf(closing, start);
  if (start < 0 || end < 0) refuse('the mail has no <fipa-message> in its text, and no .xml attachment.');
  return text.slice(start, end + closing.length);
}
