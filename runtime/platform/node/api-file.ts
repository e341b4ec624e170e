import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MidgeError } from '../../base/errors.ts';
import { KiB } from '../../base/units.ts';
import { readText, writeFile } from './files.ts';
import { newSecret } from './secrets.ts';

/* A node leaves its API's address and token in its data folder, where the owner's commands find them. */

export const TOKEN_FILE = 'api-token';
const URL_FILE = 'api-url';

const readLine = (folder: string, file: string): string =>
  existsSync(join(folder, file)) ? readText(join(folder, file), KiB).trim() : '';

/** The secret in a file that only its owner can read. The first time, it is made. */
export function loadSecret(folder: string, file: string, make: () => string): string {
  const known = readLine(folder, file);
  if (known) return known;
  const secret = make();
  writeFile(join(folder, file), `${secret}\n`, { mode: 0o600 });
  return secret;
}

export const loadApiToken = (folder: string): string => loadSecret(folder, TOKEN_FILE, newSecret);

/** Whether a node has run in the folder and its token has been deleted, which asks for a new one. */
export const wantsNewToken = (folder: string): boolean =>
  readLine(folder, URL_FILE) !== '' && !readLine(folder, TOKEN_FILE);

export function saveApiUrl(folder: string, url: string): void {
  // Only if it differs, so that a node can start on a disk that is full.
  if (readLine(folder, URL_FILE) !== url) writeFile(join(folder, URL_FILE), `${url}\n`, { mode: 0o600 });
}

export function findApi(folder: string): { readonly url: string; readonly token: string } {
  const [url, token] = [readLine(folder, URL_FILE), readLine(folder, TOKEN_FILE)];
  if (url && token) return { url, token };
  throw new MidgeError(
    'not-found',
    `no gateway has run in ${folder}. Start one with \`midge gateway\`, or point to one with --data or --gateway.`,
  );
}
