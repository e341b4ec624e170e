import { X509Certificate } from 'node:crypto';
import { isIP, SocketAddress } from 'node:net';
import { resolve } from 'node:path';
import * as v from 'valibot';
import { GATEWAY, isAddress, isName } from '../../../runtime/acl/address.ts';
import { checked } from '../../../runtime/base/checking.ts';
import { MidgeError, quote, refuse, within } from '../../../runtime/base/errors.ts';
import { MiB, parseDuration } from '../../../runtime/base/units.ts';
import { isMailAddress } from '../../../runtime/link/mail/mailer.ts';
import { readBytes } from '../../../runtime/platform/node/files.ts';
import { hostOf, parseUrl } from '../../../runtime/platform/node/link-address.ts';
import { parseMailSettings } from '../../../runtime/platform/node/mail/settings.ts';

/** The nodes that mail agents and MQTT clients are on. */
export const MAIL = 'mail';
export const MQTT = 'mqtt';

const SHORTEST_SECRET = 16;

/** Lets a parser that throws be a step of a schema, so that its complaint gets the field's path. */
const parsedBy = <T>(parse: (text: string) => T) =>
  v.pipe(
    v.string(),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return parse(dataset.value.trim());
      } catch (error) {
        if (!(error instanceof MidgeError)) throw error;
        addIssue({ message: error.message.replace(/\.$/, '') });
        return NEVER;
      }
    }),
  );

const port = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(65_535));
const localName = v.pipe(v.string(), v.check(isName, 'a name has up to 63 letters, digits, "-" and "_"'));
const platformName = v.pipe(
  v.string(),
  v.check(
    (name) => isAddress(`a@${name}`) && !name.includes('@'),
    "a platform's name has no @, and each space is written %20",
  ),
);
const sources = v.optional(
  v.array(parsedBy((text) => (isIP(text) ? sourceOf(text) : refuse(`expected an IP address, not ${quote(text)}.`)))),
);
const httpUrl = parsedBy((text) => {
  const url = parseUrl(text, ['http', 'https'], 'http://10.0.0.7:7778/acc');
  return url.username || url.search ? refuse('a FIPA address has no login and no query.') : url;
});
const tcpUrl = parsedBy((text) => {
  const url = parseUrl(text, ['tcp'], 'tcp://10.0.0.7:5500');
  return url.port ? url : refuse('it needs a port, as in tcp://10.0.0.7:5500.');
});

function schemaIn(folder: string) {
  const read = (path: string): Buffer => Buffer.from(readBytes(resolve(folder, path), MiB));
  const file = v.optional(parsedBy(read));
  const fipaPeer = v.strictObject({
    url: httpUrl,
    from: sources,
    certificate: v.optional(parsedBy((path) => fingerprintOf(read(path), path))),
    ca: file,
    form: v.optional(v.picklist(['fipa-string', 'fipa-xml', 'fipa-bits']), 'fipa-string'),
  });
  const secretRule = `a secret is one word of at least ${SHORTEST_SECRET} characters`;
  const mailSender = v.strictObject({
    address: parsedBy((text) => (isMailAddress(text) ? text.toLowerCase() : refuse('expected a mail address.'))),
    secret: v.pipe(v.string(secretRule), v.regex(new RegExp(`^\\S{${SHORTEST_SECRET},}$`), secretRule)),
  });
  return v.strictObject({
    platform: v.optional(platformName, GATEWAY),
    giveUp: v.optional(parsedBy(parseDuration), '1h'),
    fipa: v.optional(
      v.strictObject({
        port: v.optional(port, 7778),
        url: v.optional(httpUrl),
        cert: file,
        key: file,
        peers: v.record(platformName, fipaPeer),
      }),
    ),
    kqml: v.optional(
      v.strictObject({
        port: v.optional(port, 5500),
        peers: v.record(platformName, v.strictObject({ url: v.optional(tcpUrl), from: sources })),
      }),
    ),
    mail: v.optional(
      v.strictObject({
        address: v.string(),
        smtp: v.string(),
        imap: v.string(),
        senders: v.record(localName, mailSender),
      }),
    ),
    mqtt: v.optional(
      v.strictObject({
        url: v.string(),
        agents: v.array(
          v.pipe(
            v.string(),
            v.check((text: string) => isAddress(text), 'expected NAME@NODE, in which * matches anything'),
          ),
        ),
      }),
    ),
  });
}

export type BridgeSettings = ReturnType<typeof parseBridgeSettings>;
export type FipaSettings = NonNullable<BridgeSettings['fipa']>;
export type KqmlSettings = NonNullable<BridgeSettings['kqml']>;
export type MailAgentSettings = NonNullable<BridgeSettings['mail']>;
export type MqttSettings = NonNullable<BridgeSettings['mqtt']>;

/** How a peer is identified when it connects. It must match each of these that is given. */
export interface Credentials {
  from?: string[];
  /** Its SHA-256 fingerprint. */
  readonly certificate?: string;
  readonly url?: URL;
}

/** @param folder what the paths of files are relative to */
export function parseBridgeSettings(fields: unknown, folder: string) {
  const { mail, ...settings } = checked(schemaIn(folder), fields, 'the bridge settings');
  const { platform, fipa, kqml } = settings;
  const peers = peersIn({ ...settings, mail });
  if (peers.length === 0) refuse('it names no peer. Add "fipa", "kqml", "mail" or "mqtt".');
  checkDistinct([...new Set([GATEWAY, platform]), ...peers]);
  if (!fipa?.cert !== !fipa?.key) refuse('"fipa.cert" and "fipa.key" go together.');
  if (!fipa?.cert && Object.values(fipa?.peers ?? {}).some(({ certificate }) => certificate))
    refuse('a peer can show its "certificate" only over TLS. Add "fipa.cert" and "fipa.key".');
  resolveSources('fipa', fipa?.peers ?? {});
  resolveSources('kqml', kqml?.peers ?? {});
  if (!mail) return { ...settings, mail };
  const { senders, ...account } = mail;
  return { ...settings, mail: { senders, account: within('"mail"', () => parseMailSettings(account, 'gateway')) } };
}

type Sections = Partial<Record<'fipa' | 'kqml', { readonly peers: object }> & Record<'mail' | 'mqtt', object>>;

/** The node names that the settings give to other platforms. */
export function peersIn({ fipa, kqml, mail, mqtt }: Sections): string[] {
  const named = [fipa, kqml].flatMap((section) => Object.keys(section?.peers ?? {}));
  return [...named, ...(mail ? [MAIL] : []), ...(mqtt ? [MQTT] : [])];
}

function checkDistinct(names: readonly string[]): void {
  const lower = names.map((name) => name.toLowerCase());
  const repeated = names.find((name, index) => lower.indexOf(name.toLowerCase()) < index);
  if (repeated) refuse(`${quote(repeated)} names two platforms. Give each peer, and "platform", a name of its own.`);
}

/** Fills in each peer's source from its URL, and refuses peers that could not be told apart. */
function resolveSources(section: string, peers: Record<string, Credentials>): void {
  const earlier: [string, Credentials][] = [];
  for (const [name, peer] of Object.entries(peers)) {
    const host = peer.url ? hostOf(peer.url) : '';
    if (!peer.certificate && isIP(host)) peer.from ??= [sourceOf(host)];
    if (!peer.certificate && !peer.from)
      refuse(`"${section}.peers.${name}" needs "from", the IP addresses that it calls from.`);
    const [twin] = earlier.find(([, other]) => couldImpersonate(peer, other)) ?? [];
    if (twin) refuse(`${twin} could speak as ${name}. Give each its own "from" address or its own "certificate".`);
    earlier.push([name, peer]);
  }
}

function couldImpersonate(a: Credentials, b: Credentials): boolean {
  const sharesSource = !a.from || !b.from || a.from.some((source) => b.from?.includes(source));
  return a.certificate && b.certificate
    ? a.certificate === b.certificate && sharesSource
    : sharesSource && Boolean(a.from && b.from);
}

/** One spelling for each IP address. */
export function sourceOf(address: string): string {
  return isIP(address) === 6
    ? new SocketAddress({ address, family: 'ipv6' }).address.replace(/^::ffff:(?=.*\.)/, '')
    : address;
}

function fingerprintOf(pem: Buffer, path: string): string {
  try {
    return new X509Certificate(pem).fingerprint256;
  } catch {
    return refuse(`${path} is not a certificate.`);
  }
}
