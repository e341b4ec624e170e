import { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';
import type { Clock } from '../../../base/clock.ts';
import { MidgeError } from '../../../base/errors.ts';
import { Signal } from '../../../base/signal.ts';
import { MiB } from '../../../base/units.ts';
import type { Verdict } from '../../../link/mail/mailer.ts';
import { systemReason } from '../files.ts';
import { systemClock } from '../system.ts';
import { Cooldown, Deferral, kindOf, type SmtpError } from './refusals.ts';
import type { MailServer, MailSettings } from './settings.ts';

/** The largest bag, in base64. A larger mail is not even fetched. */
const MAX_MAIL = 12 * MiB;
/** For servers that do not announce new mail. */
const POLL_EVERY = 60_000;
const RECONNECT_AFTER = 5000;
const SERVER_TIMEOUT = 30_000;
const ACCOUNT = '';

export interface OutgoingMail {
  readonly to: string;
  readonly subject: string;
  readonly text: string;
  readonly attachments?: { filename: string; contentType: string; content: Buffer }[];
}

export interface Folder {
  /** The mail that matches an IMAP search, and has not been dealt with or found foreign. */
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

  /** By recipient, and under `ACCOUNT` for refusals that are not about one. */
  readonly #cooldowns = new Map<string, Cooldown>();

  constructor(
    private readonly settings: MailSettings,
    private readonly clock: Clock = systemClock,
  ) {}

  watch(watcher: MailWatcher): void {
    this.#running = this.#keepWatching(watcher);
  }

  /** Throws a `Deferral` if the server refuses it for now, and then for a while without asking the server again. */
  async send(mail: OutgoingMail): Promise<void> {
    const { smtp } = this.settings;
    const cooldown = [ACCOUNT, mail.to].map((key) => this.#cooldowns.get(key)).find((one) => one?.left);
    if (cooldown) throw new Deferral(cooldown.reason);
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
      for (const key of [ACCOUNT, mail.to]) this.#cooldowns.delete(key);
    } catch (error) {
      const kind = kindOf(error as SmtpError);
      const reason = `cannot send mail${kind === 'account' ? '' : ` to ${mail.to}`} through ${smtp.host}: ${reasonOf(error)}.`;
      if (kind === 'final' || !kind) throw new MidgeError(kind ? 'denied' : 'unreachable', reason);
      const key = kind === 'account' ? ACCOUNT : mail.to;
      const next = this.#cooldowns.get(key) ?? new Cooldown(this.clock);
      this.#cooldowns.set(key, next);
      next.refuse(reason);
      throw new Deferral(reason);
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
    const logins = new Cooldown(this.clock);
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
        logins.reset();
        await this.#watch(imap, events);
      } catch (error) {
        // A folder that is not there costs a login at each attempt too.
        const { authenticationFailed, mailboxMissing } = error as Record<string, boolean | undefined>;
        if (authenticationFailed || mailboxMissing) logins.refuse(reasonOf(error));
        const remedy = logins.left
          ? 'Check the login and the folder. Trying again, less and less often.'
          : 'Trying again.';
        const problem = `cannot read mail at ${server.host}: ${reasonOf(error)}. ${remedy}`;
        if (!signal.aborted && problem !== lastProblem) events.notice(problem);
        lastProblem = problem;
      }
      imap.close();
      // Sending may work although reading does not.
      events.caughtUp?.();
      await this.#pause(logins.left || RECONNECT_AFTER, signal);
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
      await this.#pause(POLL_EVERY, change.signal);
    }
  }

  async #pause(milliseconds: number, signal: AbortSignal): Promise<void> {
    if (!signal.aborted) await new Signal(this.clock).wait(milliseconds, signal);
  }
}

function folderOn(imap: ImapFlow): Folder {
  const handled = new Set<number>();
  const offer = async (uid: number, read: (source: Buffer) => Promise<Verdict>): Promise<Verdict> => {
    const { size = 0 } = (await imap.fetchOne(String(uid), { size: true }, { uid: true })) || {};
    const { source } = (size <= MAX_MAIL && (await imap.fetchOne(String(uid), { source: true }, { uid: true }))) || {};
    const verdict = source ? await read(source) : 'foreign';
    if (verdict === 'taken') await imap.messageDelete(String(uid), { uid: true });
    if (verdict !== 'early') handled.add(uid);
    return verdict;
  };
  const find = async (query: object): Promise<number[]> =>
    ((await imap.search({ ...query, deleted: false }, { uid: true })) || []).filter((uid) => !handled.has(uid));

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
