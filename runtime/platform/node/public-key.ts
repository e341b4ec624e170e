import { createPublicKey, type KeyObject } from 'node:crypto';
import { refuse } from '../../base/errors.ts';
import { KiB } from '../../base/units.ts';
import { fromBase64 } from '../../encoding/bytes.ts';
import { readText } from './files.ts';

export const MAX_KEY_FILE = 64 * KiB;

export function readPublicKey(path: string): Uint8Array {
  const pem = readText(path, MAX_KEY_FILE);
  if (pem.includes('PRIVATE KEY')) refuse(`${path} is a private key. Keep it to yourself, and give ${path}.pub here.`);
  return rawKey(() => createPublicKey(pem), 'x', path);
}

/**
 * @param part `x` for the public key, `d` for the secret one
 * @param problem what to say if it cannot be read
 */
export function rawKey(read: () => KeyObject, part: 'd' | 'x', name: string, problem?: string): Uint8Array {
  let key: KeyObject;
  try {
    key = read();
  } catch {
    return refuse(problem ?? `${name} is not a key in PEM form. Make one with: midge keygen FILE`);
  }
  if (key.asymmetricKeyType === 'ed25519') return fromBase64(key.export({ format: 'jwk' })[part] as string);
  return refuse(`${name} holds a key of type ${key.asymmetricKeyType}, not Ed25519. Make one with: midge keygen FILE`);
}
