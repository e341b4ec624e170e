import { createPrivateKey, X509Certificate } from 'node:crypto';
import { refuse } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { readText } from '../../../runtime/platform/node/files.ts';

export interface CertificateFiles {
  readonly cert: string;
  readonly key: string;
}

export interface Credentials {
  readonly name: string;
  /** PEM, with any intermediate certificates after it. */
  readonly cert: string;
  readonly key: string;
}

/**
 * Reads the user's own certificate. It refuses, with a reason, one that phones would reject without any.
 * @param chosen the name that it must cover
 * @param former a name to keep if it is covered
 */
export function readOwnCertificate(
  files: CertificateFiles,
  now: number,
  chosen?: string,
  former?: string,
): Credentials {
  const [cert, key] = [readText(files.cert, MiB), readText(files.key, MiB)];
  const certificate = parsed(() => new X509Certificate(cert), `${files.cert} is not a certificate in PEM form.`);
  const privateKey = parsed(
    () => createPrivateKey({ key, passphrase: '' }),
    `${files.key} is not a private key in PEM form with no passphrase.`,
  );
  if (!certificate.checkPrivateKey(privateKey)) {
    refuse(`${files.key} is not the key of the first certificate in ${files.cert}.`);
  }
  const { validFrom, validTo, subjectAltName = '' } = certificate;
  if (now < Date.parse(validFrom) || now > Date.parse(validTo)) {
    refuse(`${files.cert} is good from ${validFrom} to ${validTo}. Renew it, or check this computer's clock.`);
  }
  const covers = (name: string | undefined): boolean => !!name && !!certificate.checkHost(name, { subject: 'never' });
  const listed = [...subjectAltName.matchAll(/DNS:([^,]+)/g)].map(([, name]) => name?.toLowerCase());
  const name = (chosen ? [chosen] : [former, ...listed.filter((one) => !one?.includes('*'))]).find(covers);
  if (listed.length === 0) refuse(`${files.cert} has no DNS name among its alternative names, and phones need one.`);
  return name
    ? { name, cert, key }
    : refuse(`${files.cert} is for ${listed.join(', ')}. Give a --name that it covers.`);
}

function parsed<T>(parse: () => T, problem: string): T {
  try {
    return parse();
  } catch {
    return refuse(problem);
  }
}
