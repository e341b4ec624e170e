import { once } from 'node:events';
import { createWriteStream, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { MidgeError } from '../../runtime/base/errors.ts';
import { formatSize } from '../../runtime/base/units.ts';
import { systemReason } from '../../runtime/platform/node/files.ts';
import { type ApiClient, writeTo } from '../api/client.ts';
import type { Verb } from './verb.ts';

export const backup: Verb = (program) =>
  program
    .verb('backup <file>', 'copy a running gateway, its keys included, to a file', 'midge backup monday.backup')
    .apiResult(
      download,
      ({ file, bytes }) => `Wrote ${file}, ${formatSize(bytes)}. It holds the gateway's keys, so keep it private.`,
    );

/** Writes under a temporary name first, so that a file with the final name is always complete. */
async function download(api: ApiClient, file: string): Promise<{ file: string; bytes: number }> {
  if (existsSync(file)) throw new MidgeError('conflict', `${file} already exists. Choose another name.`);
  const partial = `${file}.partial`;
  const output = createWriteStream(partial, { mode: 0o600, flush: true });
  try {
    await once(output, 'open');
    await api.download('backup', writeTo(output));
    await finished(output.end());
    renameSync(partial, file);
    return { file, bytes: statSync(file).size };
  } catch (error) {
    rmSync(partial, { force: true });
    throw error instanceof MidgeError
      ? error
      : new MidgeError('io-error', `cannot write ${file}: ${systemReason(error)}.`);
  }
}
