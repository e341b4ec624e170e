import { setTimeout as delay } from 'node:timers/promises';
import { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';
import PostalMime from 'postal-mime';
import { fingerprintOf } from '../bundle/signed.ts';
import { MidgeError } from '../errors.ts';
import type { MailEvents, Mailer, Verdict } from '../link/mail/mailer.ts';
import { MiB } from '../units.ts';
import { systemReason } from './files.ts';
import type { MailServer, MailSettings } from './mail-settings.ts';

const ATTACHMENT = 'midge.bag';
/** The largest bag, in base64. A larger mail is not even fetched. */
const MAX_MAIL = 12 * MiB;
/** For servers that do not announce new mail. */
const POLL_EVERY = 60_000;
const RECONNECT_AFTER = 5000;
const SERVER_TIMEOUT = 30_000;

/** Bags go out by SMTP and come in by IMAP. Only mail whose subject names this node's key is ever fetched. */
export class MailClient implements Mailer {
  readonly address: string;
  readonly gather: number;
  readonly resend: number;
  readonly #id: string;
  readonly #closing = new AbortController();
  #imap: ImapFlow | undefined;
  #running: Promise<void> | undefined;

  constructor(
    private readonly settings: MailSettings,
    ownKey: Uint8Array,
  ) {
    ({ address: this.address, gather: this.gather, resend: this.resend } = settings);
    this.#id = fingerprintOf(ownKey);
  }

  async start(events: MailEvents): Promise<void> {
    this.#running = this.#keepWatching(events);
  }

  async send(to: string, recipientKey: Uint8Array, sealed: Uint8Array): Promise<void> {
    const { smtp } = this.settings;
    const transport = createTransport({
      ...connectionTo(smtp),
      requireTLS: smtp.tls === 'starttls',
      ignoreTLS: smtp.tls === 'none',
      connectionTimeout: SERVER_TIMEOUT,
      socketTimeout: 4 * SERVER_TIMEOUT,
    });
    try {
      await transport.sendMail({
        from: this.address,
        to,
        subject: `Midge to-${fingerprintOf(recipientKey)} from-${this.#id}`,
        // RFC 3834: asks that nothing answer it automatically.
        headers: { 'Auto-Submitted': 'auto-generated' },
        text: 'This mail carries encrypted messages for a Midge node, which deletes it once it has them.',
        attachments: [{ filename: ATTACHMENT, contentType: 'application/octet-stream', content: Buffer.from(sealed) }],
      });
    } catch (error) {
      throw new MidgeError('unreachable', `cannot send mail to ${to} through ${smtp.host}: ${reasonOf(error)}.`);
    } finally {
      transport.close();
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#imap?.close();
    await this.#running;
  }

  async #keepWatching(events: MailEvents): Promise<void> {
    const { imap: server } = this.settings;
    const { signal } = this.#closing;
    for (let lastProblem = ''; !signal.aborted; ) {
      const doSTARTTLS = server.tls === 'implicit' ? undefined : server.tls === 'starttls';
      // imapflow waits 15 s before it idles, unless told otherwise.
      const imap = new ImapFlow({
        ...connectionTo(server),
        doSTARTTLS,
        logger: false,
        autoIdleDelay: 50,
        connectionTimeout: SERVER_TIMEOUT,
      });
      this.#imap = imap.on('error', () => undefined);
      try {
        await imap.connect();
        await imap.mailboxOpen(server.folder);
        lastProblem = '';
        await this.#watch(imap, events);
      } catch (error) {
        const problem = `cannot read mail at ${server.host}: ${reasonOf(error)}. Trying again.`;
        if (!signal.aborted && problem !== lastProblem) events.notice(problem);
        lastProblem = problem;
      }
      imap.close();
      // Sending may work although reading does not.
      events.caughtUp();
      await delay(RECONNECT_AFTER, undefined, { signal }).catch(() => undefined);
    }
  }

  async #watch(imap: ImapFlow, events: MailEvents): Promise<void> {
    const leftAlone = new Set<number>();
    let change = new AbortController();
    imap.on('exists', () => change.abort()).on('close', () => change.abort());
    while (imap.usable) {
      change = new AbortController();
      await this.#collect(imap, events, leftAlone);
      events.caughtUp();
      await delay(POLL_EVERY, undefined, { signal: change.signal }).catch(() => undefined);
    }
  }

  async #collect(imap: ImapFlow, events: MailEvents, leftAlone: Set<number>): Promise<void> {
    const offer = async (uid: number, read: (source: Buffer) => Promise<Verdict>): Promise<Verdict> => {
      const { size = 0 } = (await imap.fetchOne(String(uid), { size: true }, { uid: true })) || {};
      const { source } =
        (size <= MAX_MAIL && (await imap.fetchOne(String(uid), { source: true }, { uid: true }))) || {};
      const verdict = source ? await read(source) : 'foreign';
      if (verdict === 'taken') await imap.messageDelete(String(uid), { uid: true });
      if (verdict !== 'early') leftAlone.add(uid);
      return verdict;
    };
    const find = async (query: object): Promise<number[]> =>
      ((await imap.search({ ...query, deleted: false }, { uid: true })) || []).filter((uid) => !leftAlone.has(uid));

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

const connectionTo = ({ host, port, tls, ca, auth }: MailServer) => ({
  host,
  port,
  secure: tls === 'implicit',
  tls: { ca },
  auth,
});

const reasonOf = (error: unknown): string =>
  ((error as { responseText?: string }).responseText ?? systemReason(error)).replace(/\.?\s*$/, '');
