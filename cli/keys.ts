import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { fromBase64 } from '../runtime/encoding/bytes.ts';
import { MidgeError } from '../runtime/errors.ts';
import { makeFolder, readText, writeFile } from '../runtime/nodejs/files.ts';
import { KiB } from '../runtime/units.ts';
import { askPassphrase } from './passphrase.ts';

const MAX_KEY_FILE = 64 * KiB;

export function checkKeyIsNew(path: string): void {
  const taken = [path, `${path}.pub`].find((file) => existsSync(file));
  if (taken)
    throw new MidgeError('conflict', `${taken} already exists, and a key is never overwritten. Choose another name.`);
}

/** Writes `path` (PKCS #8) and `path.pub` (SPKI), and returns the public key. */
export function generateKeyFiles(path: string, passphrase?: string): Uint8Array {
  checkKeyIsNew(path);
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const lock = passphrase === undefined ? {} : { cipher: 'aes-256-cbc', passphrase };
  makeFolder(dirname(path));
  writeFile(path, privateKey.export({ type: 'pkcs8', format: 'pem', ...lock }), { flag: 'wx', mode: 0o600 });
  try {
    writeFile(`${path}.pub`, publicKey.export({ type: 'spki', format: 'pem' }), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    rmSync(path);
    throw error;
  }
  return rawKey(publicKey, 'x', path);
}

/** Reads a private key, and asks for its passphrase if it has one. */
export async function unlockKey(source: string, variable?: string): Promise<Uint8Array> {
  const { name, pem } = pemOf(source);
  return secretKeyIn(pem, name, pem.includes('ENCRYPTED') ? await askPassphrase(name, variable) : undefined);
}

export function readSecretKey(path: string): Uint8Array {
  return secretKeyIn(readText(path, MAX_KEY_FILE), path, undefined);
}

export function readPublicKey(path: string): Uint8Array {
  const pem = readText(path, MAX_KEY_FILE);
  if (pem.includes('PRIVATE KEY')) {
    throw new MidgeError('bad-input', `${path} is a private key. Keep it to yourself, and give ${path}.pub here.`);
  }
  return rawKey(
    parse(() => createPublicKey(pem), notPem(path)),
    'x',
    path,
  );
}

/** A pipeline's secret store holds the key itself and not a file. It must never be echoed as if it were a path. */
function pemOf(source: string): { readonly name: string; readonly pem: string } {
  // Every unlocked Ed25519 key in PKCS #8 starts with the second, should its first line have been left out.
  if (/-----|MC4CAQAwBQYDK2Vw/.test(source))
    return { name: 'the key given as text', pem: source.replaceAll('\\n', '\n') };
  return { name: source, pem: readText(source, MAX_KEY_FILE) };
}

function secretKeyIn(pem: string, name: string, passphrase: string | undefined): Uint8Array {
  if (pem.includes('PUBLIC KEY')) {
    throw new MidgeError('bad-input', `${name} is a public key. Signing needs the private one, which has no ".pub".`);
  }
  const problem = passphrase === undefined ? notPem(name) : `that is not the passphrase of ${name}.`;
  return rawKey(
    parse(() => createPrivateKey({ key: pem, passphrase }), problem),
    'd',
    name,
  );
}

const notPem = (name: string): string => `${name} is not a key in PEM form. Make one with: midge keygen FILE`;

function parse(read: () => KeyObject, problem: string): KeyObject {
  try {
    return read();
  } catch {
    throw new MidgeError('bad-input', problem);
  }
}

function rawKey(key: KeyObject, part: 'd' | 'x', name: string): Uint8Array {
  if (key.asymmetricKeyType === 'ed25519') return fromBase64(key.export({ format: 'jwk' })[part] as string);
  throw new MidgeError(
    'bad-input',
    `${name} holds a key of type ${key.asymmetricKeyType}, not Ed25519. Make one with: midge keygen FILE`,
  );
}
