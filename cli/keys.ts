import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { fromBase64 } from '../runtime/encoding/bytes.ts';
import { MidgeError } from '../runtime/errors.ts';
import { makeFolder, readText, writeFile } from '../runtime/nodejs/files.ts';
import { KiB } from '../runtime/units.ts';

const MAX_KEY_FILE = 64 * KiB;

/** Writes `path` (PKCS #8) and `path.pub` (SPKI), and returns the public key. */
export function generateKeyFiles(path: string): Uint8Array {
  const taken = [path, `${path}.pub`].find((file) => existsSync(file));
  if (taken)
    throw new MidgeError('conflict', `${taken} already exists, and a key is never overwritten. Choose another name.`);
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  makeFolder(dirname(path));
  writeFile(path, privateKey.export({ type: 'pkcs8', format: 'pem' }), { flag: 'wx', mode: 0o600 });
  try {
    writeFile(`${path}.pub`, publicKey.export({ type: 'spki', format: 'pem' }), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    rmSync(path);
    throw error;
  }
  return rawKey(publicKey, 'x', path);
}

export function readSecretKey(path: string): Uint8Array {
  const pem = readText(path, MAX_KEY_FILE);
  if (pem.includes('PUBLIC KEY')) {
    throw new MidgeError('bad-input', `${path} is a public key. Signing needs the private one, which has no ".pub".`);
  }
  if (pem.includes('ENCRYPTED')) {
    throw new MidgeError('bad-input', `${path} has a passphrase. Remove it with: openssl pkey -in ${path} -out NEW`);
  }
  return rawKey(parse(createPrivateKey, pem, path), 'd', path);
}

export function readPublicKey(path: string): Uint8Array {
  const pem = readText(path, MAX_KEY_FILE);
  if (pem.includes('PRIVATE KEY')) {
    throw new MidgeError('bad-input', `${path} is a private key. Keep it to yourself, and give ${path}.pub here.`);
  }
  return rawKey(parse(createPublicKey, pem, path), 'x', path);
}

function parse(read: (pem: string) => KeyObject, pem: string, path: string): KeyObject {
  try {
    return read(pem);
  } catch {
    throw new MidgeError('bad-input', `${path} is not a key in PEM form. Make one with: midge keygen FILE`);
  }
}

function rawKey(key: KeyObject, part: 'd' | 'x', path: string): Uint8Array {
  if (key.asymmetricKeyType === 'ed25519') return fromBase64(key.export({ format: 'jwk' })[part] as string);
  throw new MidgeError(
    'bad-input',
    `${path} holds a key of type ${key.asymmetricKeyType}, not Ed25519. Make one with: midge keygen FILE`,
  );
}
