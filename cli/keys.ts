import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { MidgeError, refuse } from '../runtime/errors.ts';
import { makeFolder, readText, writeFile } from '../runtime/nodejs/files.ts';
import { MAX_KEY_FILE, rawKey } from '../runtime/nodejs/public-key.ts';
import { askPassphrase } from './passphrase.ts';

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
  return rawKey(() => publicKey, 'x', path);
}

/** Reads a private key, and asks for its passphrase if it has one. */
export async function unlockKey(source: string, variable?: string): Promise<Uint8Array> {
  const { name, pem } = pemOf(source);
  return secretKeyIn(pem, name, pem.includes('ENCRYPTED') ? await askPassphrase(name, variable) : undefined);
}

export function readSecretKey(path: string): Uint8Array {
  return secretKeyIn(readText(path, MAX_KEY_FILE), path, undefined);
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
    refuse(`${name} is a public key. Signing needs the private one, which has no ".pub".`);
  }
  const problem = passphrase === undefined ? undefined : `that is not the passphrase of ${name}.`;
  return rawKey(() => createPrivateKey({ key: pem, passphrase }), 'd', name, problem);
}
