import { createCipheriv, type KeyObject, randomBytes, scryptSync } from 'node:crypto';

/* A private key under a passphrase, as PKCS #8 with scrypt (RFC 7914, section 7). Node reads this, but cannot write it. */

/** OpenSSL refuses a key that takes over 32 MiB to open. So `N` and `r` take 16 MiB, and `p` adds the rest of the work. */
const COST = { N: 2 ** 14, r: 8, p: 8 };

const [INTEGER, BYTES, IDENTIFIER, SEQUENCE] = [0x02, 0x04, 0x06, 0x30];
const PBES2 = '2a864886f70d01050d';
const PBKDF2 = '2a864886f70d01050c';
const SCRYPT = '2b06010401da47040b';
const AES_256_CBC = '60864801650304012a';

export const isLocked = (pem: string): boolean => pem.includes('ENCRYPTED');

/** Whether it has the lock that Node and OpenSSL make by default: 2,048 rounds of PBKDF2. */
export function isWeaklyLocked(pem: string): boolean {
  const hex = Buffer.from(pem.replace(/-----.*?-----/g, ''), 'base64').toString('hex');
  return new RegExp(`${PBKDF2}30..04(08.{16}|10.{32})02020800`).test(hex);
}

export function lockedPem(key: KeyObject, passphrase: string): string {
  const [salt, iv] = [randomBytes(16), randomBytes(16)];
  const cipher = createCipheriv('aes-256-cbc', scryptSync(passphrase, salt, 32, COST), iv);
  const encrypted = Buffer.concat([cipher.update(key.export({ type: 'pkcs8', format: 'der' })), cipher.final()]);
  const derivation = algorithm(SCRYPT, der(SEQUENCE, der(BYTES, salt), ...[COST.N, COST.r, COST.p].map(integer)));
  const scheme = algorithm(PBES2, der(SEQUENCE, derivation, algorithm(AES_256_CBC, der(BYTES, iv))));
  const lines = der(SEQUENCE, scheme, der(BYTES, encrypted))
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN ENCRYPTED PRIVATE KEY-----\n${lines}-----END ENCRYPTED PRIVATE KEY-----\n`;
}

/** For up to 255 bytes, which an Ed25519 key is well within. */
function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  return Buffer.from([tag, ...(body.length < 0x80 ? [] : [0x81]), body.length, ...body]);
}

/** For up to 32,767. */
const integer = (value: number): Buffer =>
  der(INTEGER, Buffer.from(value < 0x80 ? [value] : [value >> 8, value & 0xff]));

const algorithm = (identifier: string, parameters: Buffer): Buffer =>
  der(SEQUENCE, der(IDENTIFIER, Buffer.from(identifier, 'hex')), parameters);
