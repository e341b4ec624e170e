import { setTimeout as delay } from 'node:timers/promises';
import { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';
import { MidgeError } from '../errors.ts';
import type { Verdict } from '../link/mail/mailer.ts';
import { MiB } from '../units.ts';
import { systemReason } from './files.ts';
import type { MailServer, MailSettings } from './mail-settings.ts';

/** The largest bag, in base64. A larger mail is not even fetched. */
const MAX_MAIL = 12 * MiB;
/** For servers that do not announce new mail. */
const POLL_EVERY = 60_000;
const RECONNECT_AFTER = 5000;
const SERVER_TIMEOUT = 30_000;

export interface OutgoingMail {
  readonly to: string;
  readonly subject: string;
  readonly text: string;
  readonly attachments?: { filename: string; contentType: string; content: Buffer }[];
}

export interface Folder {
  /** The mail that fits an IMAP search, and has not been left alone. */
  find(query: object): Promise<number[]>;
  /** Fetches a mail, and deletes it if it is taken. */
  offer(uid: number, read: (source: Buffer) => Promise<Verdict>): Promise<Verdict>;
}

export interface MailWatcher {
  /** Called whenever there may be new mail. */
  collect(folder: Folder): Promise<void>;
  caughtUp?(): void;
  notice(text: string): void;
}

/** A mailbox that sends by SMTP and is watched by IMAP. */
export class MailAccount {
  readonly #closing = new AbortController();
  #imap: ImapFlow | undefined;
  #running: Promise<void> | undefined;

  constructor(private readonly settings: MailSettings) {}

  watch(watcher: MailWatcher): void {
    this.#running = this.#keepWatching(watcher);
  }

  async send(mail: OutgoingMail): Promise<void> {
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
        from: this.settings.address,
        // RFC 3834: asks that nothing answer it automatically.
        headers: { 'Auto-Submitted': 'auto-generated' },
        ...mail,
      });
    } catch (error) {
      const { command, responseCode = 0 } = error as { command?: string; responseCode?: number };
      const isFinal = responseCode >= 500 && (command === 'RCPT TO' || command === 'DATA');
      throw new MidgeError(
        isFinal ? 'denied' : 'unreachable',
        `cannot send mail to ${mail.to} through ${smtp.host}: ${reasonOf(error)}.`,
      );
    } finally {
      transport.close();
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#imap?.close();
    await this.#running;
  }

  async #keepWatching(events: MailWatcher): Promise<void> {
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
      events.caughtUp?.();
      await delay(RECONNECT_AFTER, undefined, { signal }).catch(() => undefined);
    }
  }

  async #watch(imap: ImapFlow, events: MailWatcher): Promise<void> {
    const folder = folderOn(imap);
    let change = new AbortController();
    imap.on('exists', () => change.abort()).on('close', () => change.abort());
    while (imap.usable) {
      change = new AbortController();
      await events.collect(folder);
      events.caughtUp?.();
      await delay(POLL_EVERY, undefined, { signal: change.signal }).catch(() => undefined);
    }
  }
}

function folderOn(imap: ImapFlow): Folder {
  const leftAlone = new Set<number>();
  const offer = async (uid: number, read: (source: Buffer) => Promise<Verdict>): Promise<Verdict> => {
    const { size = 0 } = (await imap.fetchOne(String(uid), { size: true }, { uid: true })) || {};
    const { source } = (size <= MAX_MAIL && (await imap.fetchOne(String(uid), { source: true }, { uid: true }))) || {};
    const verdict = source ? await read(source) : 'foreign';
    if (verdict === 'taken') await imap.messageDelete(String(uid), { uid: true });
    if (verdict !== 'early') leftAlone.add(uid);
    return verdict;
  };
  const find = async (query: object): Promise<number[]> =>
    ((await imap.search({ ...query, deleted: false }, { uid: true })) || []).filter((uid) => !leftAlone.has(uid));

  return { find, offer };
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
