import { quote, refuse } from '../../../base/errors.ts';
import { MiB, parseDuration } from '../../../base/units.ts';
import { readFields } from '../../../encoding/fields.ts';
import { isMailAddress } from '../../../link/mail/mailer.ts';
import { readBytes } from '../files.ts';
import { credentialsOf, hostOf, LinkSettings, parseUrl } from '../link-address.ts';

export interface MailServer {
  readonly host: string;
  readonly port: number;
  /** `implicit` is TLS from the first byte. `starttls` refuses a server that does not offer it. */
  readonly tls: 'implicit' | 'starttls' | 'none';
  readonly ca: Buffer | undefined;
  readonly auth: { readonly user: string; readonly pass: string | undefined } | undefined;
  readonly folder: string;
}

export interface MailSettings {
  readonly address: string;
  /** The gateway's address, which only a device needs. */
  readonly gateway: string | undefined;
  readonly smtp: MailServer;
  readonly imap: MailServer;
  readonly gather: number;
  readonly resend: number;
}

const DEFAULT_PORTS: Record<string, number> = { 'smtp:': 587, 'smtps:': 465, 'imap:': 143, 'imaps:': 993 };

export function parseMailSettings(fields: unknown, role: 'device' | 'gateway'): MailSettings {
  return readFields<MailSettings>(fields, {
    address: mailAddress,
    gateway: (value) => (role === 'device' ? mailAddress(value) : undefined),
    smtp: (value) => server(value, 'smtp'),
    imap: (value) => server(value, 'imap'),
    gather: (value = '5s') => parseDuration(value),
    resend: (value = '1h') => Math.max(1000, parseDuration(value)),
  });
}

function mailAddress(value: unknown): string {
  const address = typeof value === 'string' ? value.trim() : value;
  if (isMailAddress(address)) return address;
  return refuse(`expected a mail address such as "pi-1@example.org", but got ${quote(value)}.`);
}

function server(value: unknown, scheme: 'smtp' | 'imap'): MailServer {
  const url = parseUrl(String(value), [`${scheme}s`, scheme], `${scheme}s://user@mail.example.org`);
  const settings = new LinkSettings(url.search, ['ca', 'plaintext'], url.host);
  const { user, password } = credentialsOf(url, 'MIDGE_MAIL_PASSWORD');
  // Only SMTP has servers that take mail without a login.
  if ((user || scheme === 'imap') && !(user && password))
    refuse('needs a user name, and a password there or in MIDGE_MAIL_PASSWORD.');
  return {
    host: hostOf(url),
    port: Number(url.port || DEFAULT_PORTS[url.protocol]),
    tls: url.protocol === `${scheme}s:` ? 'implicit' : settings.flag('plaintext') ? 'none' : 'starttls',
    ca: settings.read('ca', (path) => Buffer.from(readBytes(path, MiB))),
    auth: user ? { user, pass: password } : undefined,
    folder:
      new URLSearchParams(`folder=${url.pathname.slice(1).replace(/[+&]/g, encodeURIComponent)}`).get('folder') ||
      'INBOX',
  };
}
