import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { MidgeError, messageOf, refuse } from '../../base/errors.ts';
import { withoutLikelySecrets, withoutSecrets } from '../../base/secrets.ts';
import { formatSize } from '../../base/units.ts';

const STICKY = 0o1000;

/** What the operating system said, in its own plain words, without Node's codes and repeats of the path. */
export function systemReason(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException | undefined)?.errno ?? 0)?.[1] ?? messageOf(error);
}

function attempt<T>(action: string, path: string, work: () => T): T {
  // Otherwise a secret that was given in place of a path would become a file's name.
  if (withoutSecrets(path) !== path && !existsSync(path))
    refuse(`cannot ${action} ${withoutSecrets(path)}: that holds a secret, and is not a path.`);
  try {
    return work();
  } catch (error) {
    if (error instanceof MidgeError) throw error;
    const shown = existsSync(path) ? path : withoutLikelySecrets(path);
    throw new MidgeError('io-error', `cannot ${action} ${shown}: ${systemReason(error)}.`);
  }
}

export function readBytes(path: string, limit: number): Uint8Array {
  return attempt('read', path, () => {
    const stats = statSync(path);
    if (stats.isDirectory()) refuse(`${path} is a folder, where a file is needed.`);
    if (stats.size > limit)
      throw new MidgeError('too-large', `${path} is larger than the limit of ${formatSize(limit)}.`);
    return readFileSync(path);
  });
}

export const readText = (path: string, limit: number): string => decodeText(readBytes(path, limit), path);

const strictUtf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeText(bytes: Uint8Array, what: string): string {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    return refuse(`${what} is not UTF-8 text. Check that it is the right file, and save it as UTF-8.`);
  }
}

export function writeFile(
  path: string,
  contents: string | Uint8Array,
  options?: { flag?: string; mode?: number; flush?: boolean },
): void {
  attempt('write', path, () => writeFileSync(path, contents, options));
}

/** Leaves the old contents or the new, whenever the power goes. Only its owner can read the file. */
export function replacePrivateFile(path: string, contents: string | Uint8Array): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const draft = `${target}.midge-draft`;
  attempt('write', path, () => {
    writeFileSync(draft, contents, { mode: 0o600, flush: true });
    const old = statSync(target, { throwIfNoEntry: false });
    // Under sudo, it would otherwise become root's.
    if (old && process.getuid?.() === 0) chownSync(draft, old.uid, old.gid);
    renameSync(draft, target);
  });
}

export function makeFolder(path: string): void {
  attempt('make the folder', path, () => mkdirSync(path, { recursive: true }));
}

/** Data folders hold keys and messages, so only their owner may look inside. */
export function makePrivateFolder(path: string): void {
  makeFolder(path);
  attempt('restrict', path, () => {
    // Restricting a folder such as /tmp would lock everybody else out of it.
    if (statSync(path).mode & STICKY)
      refuse(`${path} is shared with other users. Choose a folder of its own for the data.`);
    chmodSync(path, 0o700);
  });
}

/** Returns a function that deletes the folder, unless it exists already. */
export function undoerOf(folder: string): () => void {
  const isNew = !existsSync(folder);
  return () => (isNew ? rmSync(folder, { recursive: true, force: true }) : undefined);
}
