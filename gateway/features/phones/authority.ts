import { DAY } from '../../../runtime/base/units.ts';
import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import { AsnConvert } from '@peculiar/asn1-schema';
import {
  GeneralName,
  GeneralSubtree,
  GeneralSubtrees,
  id_ce_nameConstraints,
  NameConstraints,
} from '@peculiar/asn1-x509';
import * as x509 from '@peculiar/x509';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { isClockSet } from '../../../runtime/features/forms/moment.ts';

/**
 * A certificate authority for one name. It signs all that it ever will when it is made, and its own key is then
 * forgotten: so a stolen gateway cannot pose as another site, even to a phone that ignores name constraints.
 */
export interface Authority {
  /** What phones are asked to trust. Everything here is PEM. */
  readonly root: string;
  readonly serverKey: string;
  /** Oldest first. They overlap, since an iPhone refuses any that lasts over 825 days. */
  readonly certificates: readonly string[];
}

const YEARS = 10;
const YEAR = 365 * DAY;
const LIFETIME = 820 * DAY;
const STEP = YEAR / 2;
/** The clock may be ahead when an authority is made. So it also signs for the past, back to before Midge was written. */
const EARLIEST = Date.UTC(2024, 0);
const MOST_YEARS_BACK = 100;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

export async function createAuthority(name: string, now: number): Promise<Authority> {
  if (!isClockSet(now)) throw wrongClock(now);
  const keys = await crypto.subtle.generateKey(ALGORITHM, false, ['sign', 'verify']);
  const server = await crypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const forServers = new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]);
  const first = Math.max(EARLIEST, now - MOST_YEARS_BACK * YEAR);
  const count = Math.ceil((now + (YEARS - 1) * YEAR - first) / STEP) + 1;
  const spanOf = (index: number): { notBefore: Date; notAfter: Date } => {
    const start = first + index * STEP;
    return { notBefore: new Date(start), notAfter: new Date(start + LIFETIME) };
  };
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ O: ['Midge'] }, { CN: [`Midge gateway ${name}`.slice(0, 64)] }],
    notBefore: spanOf(0).notBefore,
    notAfter: spanOf(count - 1).notAfter,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      forServers,
      limitedTo(name),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    forServers,
    new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: name }]),
    await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
  ];
  const issue = (index: number): Promise<x509.X509Certificate> =>
    x509.X509CertificateGenerator.create({
      subject: [{ O: ['Midge'] }],
      issuer: root.subjectName,
      ...spanOf(index),
      publicKey: server.publicKey,
      signingKey: keys.privateKey,
      signingAlgorithm: ALGORITHM,
      extensions,
    });
  const certificates = await Promise.all(Array.from({ length: count }, (_, index) => issue(index)));
  return {
    root: root.toString('pem'),
    serverKey: KeyObject.from(server.privateKey).export({ type: 'pkcs8', format: 'pem' }) as string,
    certificates: certificates.map((certificate) => certificate.toString('pem')),
  };
}

/**
 * The certificate to serve now, or nothing if the authority has run out or has not begun. Of those with a year to go,
 * the oldest leaves the most room for a clock that is wrong.
 */
export function certificateAt({ certificates }: Authority, now: number): string | undefined {
  if (!isClockSet(now)) throw wrongClock(now);
  const good = certificates
    .map((pem) => new x509.X509Certificate(pem))
    .filter(({ notBefore, notAfter }) => +notBefore <= now && now < +notAfter);
  return (good.find(({ notAfter }) => +notAfter > now + YEAR) ?? good.at(-1))?.toString('pem');
}

export const firstDayOf = ({ certificates: [first = ''] }: Authority): number =>
  +new x509.X509Certificate(first).notBefore;

/** RFC 5280, section 4.2.1.10. A kind of name that is not mentioned is not limited, so addresses are excluded. */
function limitedTo(name: string): x509.Extension {
  const subtrees = (...names: Partial<GeneralName>[]): GeneralSubtrees =>
    new GeneralSubtrees(names.map((base) => new GeneralSubtree({ base: new GeneralName(base) })));
  const constraints = new NameConstraints({
    permittedSubtrees: subtrees({ dNSName: name }),
    excludedSubtrees: subtrees({ iPAddress: '0.0.0.0/0' }, { iPAddress: '::/0' }),
  });
  return new x509.Extension(id_ce_nameConstraints, true, AsnConvert.serialize(constraints));
}

const wrongClock = (now: number): MidgeError =>
  new MidgeError(
    'time-unknown',
    `this computer's clock says ${new Date(now).toISOString().slice(0, 10)}, and certificates need the true date. Set it, and start again.`,
  );
