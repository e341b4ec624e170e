import { existsSync } from 'node:fs';
import { MidgeError, refuse, within } from '../../runtime/base/errors.ts';
import { MiB } from '../../runtime/base/units.ts';
import { follow, readTrustList, type TrustList, trusting } from '../../runtime/bundle/trust-list.ts';
import { fromBase64, toBase64 } from '../../runtime/encoding/bytes.ts';
import { readText, writeFile } from '../../runtime/platform/node/files.ts';
import { readPublicKey } from '../../runtime/platform/node/public-key.ts';

/* A trust file holds a fleet's signed lists, oldest first, one to a line in base64, after a line that names it. */

const HEADING = 'midge trust lists 1';
const LARGEST = 16 * MiB;

export function readTrustFile(path: string): Uint8Array[] {
  const [heading, ...lines] = readText(path, LARGEST)
    .trim()
    .split(/\s*[\r\n]\s*/);
  if (heading !== HEADING) refuse(`${path} is not a trust file. \`midge trust pull FILE\` makes one.`);
  return within(path, () => lines.map(fromBase64));
}

export function writeTrustFile(path: string, lists: readonly Uint8Array[]): void {
  const had = existsSync(path) ? readTrustFile(path).map(toBase64) : [];
  const lines = lists.map(toBase64);
  if (had.some((line, index) => line !== lines[index])) {
    throw new MidgeError('conflict', `${path} holds lists that would be lost. Push it first, or choose another file.`);
  }
  writeFile(path, `${[HEADING, ...lines].join('\n')}\n`);
}

/** The list in force at the end of a history, taking its first signer for the root. */
export function latestOf(lists: readonly Uint8Array[], root: Uint8Array): TrustList {
  return follow(trusting(lists[0] ? readTrustList(lists[0]).signer : root), lists);
}

/** What `--trust` options add up to: public keys, or one key and the trust file that goes on from it. */
export function readTrust(files: readonly string[]): TrustList {
  const listFiles = files.filter((file) => readText(file, LARGEST).trimStart().startsWith(HEADING));
  const [root, ...others] = files.filter((file) => !listFiles.includes(file)).map(readPublicKey);
  if (!root)
    throw new MidgeError('untrusted', 'a trust file needs the root key that it starts from: add --trust FILE.pub.');
  return follow(trusting(root, ...others), listFiles.flatMap(readTrustFile));
}
