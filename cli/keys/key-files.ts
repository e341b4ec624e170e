import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import { makeFolder, readText, replacePrivateFile, writeFile } from '../../runtime/platform/node/files.ts';
import { MAX_KEY_FILE, rawKey } from '../../runtime/platform/node/public-key.ts';
import { remark, shellWord } from '../terminal/output.ts';
import { isLocked, isWeaklyLocked, lockedPem } from './key-lock.ts';
import { askNewPassphrase, askPassphrase } from './passphrase.ts';

const AS_TEXT = 'the key given as text';

export function checkKeyIsNew(path: string): void {
  const taken = [path, `${path}.pub`].find((file) => existsSync(file));
  if (taken)
    throw new MidgeError('conflict', `${taken} already exists, and a key is never overwritten. Choose another name.`);
}

/** Writes `path` (PKCS #8) and `path.pub` (SPKI), and returns the public key. */
export function generateKeyFiles(path: string, passphrase?: string): Uint8Array {
  checkKeyIsNew(path);
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const pem =
    passphrase === undefined ? privateKey.export({ type: 'pkcs8', format: 'pem' }) : lockedPem(privateKey, passphrase);
  makeFolder(dirname(path));
  writeFile(path, pem, { flag: 'wx', mode: 0o600, flush: true });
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
  const secretKey = secretKeyIn(pem, name, isLocked(pem) ? await askPassphrase(name, variable) : undefined);
  if (isWeaklyLocked(pem)) {
    const file = name === AS_TEXT ? 'FILE' : shellWord(name);
    remark(`warning: the passphrase of ${name} is quick to try guesses at. Lock it anew: midge passphrase ${file}`);
  }
  return secretKey;
}

export function readSecretKey(path: string, passphrase?: string): Uint8Array {
  return secretKeyIn(readKeyFile(path), path, passphrase);
}

/** Locks a key's file with a new passphrase, whether it had one or not. */
export async function relockKey(path: string): Promise<void> {
  const pem = readKeyFile(path);
  const passphrase = isLocked(pem) ? await askPassphrase(path) : undefined;
  // Check the key before asking for a new passphrase.
  secretKeyIn(pem, path, passphrase);
  const next = await askNewPassphrase(`${path} from now on`, 'MIDGE_NEW_PASSPHRASE');
  replacePrivateFile(path, lockedPem(createPrivateKey({ key: pem, passphrase }), next));
}

/** A pipeline's secret store holds the key itself and not a file, and often in base64, to have it on one line. */
function pemOf(source: string): { readonly name: string; readonly pem: string } {
  const text = /^\s*LS0tLS1/.test(source) ? Buffer.from(source, 'base64').toString() : source;
  return text.includes('-----')
    ? { name: AS_TEXT, pem: text.replaceAll('\\n', '\n') }
    : { name: source, pem: readKeyFile(source) };
}

/** A path that names no file may be a key or a passphrase, so errors quote it only if it looks like a file's name. */
function readKeyFile(path: string): string {
  if (existsSync(path) || /^\S{1,11}$|\.(key|pem|pub)$/.test(path)) return readText(path, MAX_KEY_FILE);
  throw new MidgeError(
    'io-error',
    'the key that was given is neither a file nor a key in PEM form. It is not shown here, since it may be a secret.',
  );
}

function secretKeyIn(pem: string, name: string, passphrase: string | undefined): Uint8Array {
  if (pem.includes('PUBLIC KEY')) {
    refuse(`${name} is a public key. Signing needs the private one, which has no ".pub".`);
  }
  const problem = passphrase === undefined ? undefined : `that is not the passphrase of ${name}.`;
  return rawKey(() => createPrivateKey({ key: pem, passphrase }), 'd', name, problem);
}
