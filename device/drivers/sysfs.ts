import { constants } from 'node:fs';
import { open, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from '../../runtime/base/errors.ts';
import { systemReason } from '../../runtime/platform/node/files.ts';
import { FileReader } from './file-reader.ts';
import type { Port } from './kit/driver.ts';
import { textLike } from './kit/settings.ts';

export const entryName = (example: string) => textLike(/^\w[\w:.@,+ -]*$/, `a name such as "${example}"`);

const failing = (action: string, path: string) => (error: unknown) =>
  Promise.reject(new Error(`cannot ${action} ${path}: ${systemReason(error)}`));

export const entriesOf = (folder: string): Promise<string[]> => readdir(folder).catch(failing('read', folder));

/** For an attribute that cannot block, such as a name. A measurement goes through `polling`. */
export const readAttribute = (path: string): Promise<string> =>
  readFile(path, 'utf8').then((text) => text.trim(), failing('read', path));

/** Never creates the file, so that a mistyped path is an error, and never leaves a plain file empty for a moment. */
export async function writeAttribute(path: string, value: string | number): Promise<void> {
  const file = await open(path, constants.O_WRONLY | constants.O_NONBLOCK).catch(failing('write', path));
  try {
    const { bytesWritten } = await file.write(`${value}\n`).catch(failing('write', path));
    // A device or a pipe has no length to cut.
    await file.truncate(bytesWritten).catch(() => undefined);
  } finally {
    await file.close();
  }
}

/**
 * The kernel numbers devices as it finds them, so they are best named by what their `label` file says.
 * @param wanted that, or the name of the folder itself
 */
export async function findDevice(parent: string, label: string, wanted: string): Promise<string> {
  const entries = await entriesOf(parent);
  if (entries.includes(wanted)) return join(parent, wanted);
  const labels = await Promise.all(entries.map((entry) => readAttribute(join(parent, entry, label)).catch(() => '')));
  const [found, ...others] = entries.filter((_, index) => labels[index] === wanted);
  if (found === undefined)
    throw new Error(`${parent} has no ${quote(wanted)}. It has: ${labels.filter(Boolean).join(', ') || 'nothing'}`);
  if (others.length > 0)
    throw new Error(`${[found, ...others].join(' and ')} are all ${quote(wanted)}. Name one of them`);
  return join(parent, found);
}

export function polling(measure: (read: (path: string) => Promise<string>) => Promise<unknown>): Port {
  const reader = new FileReader();
  return { read: (signal) => measure((path) => reader.read(path, signal)), close: () => reader.close() };
}
