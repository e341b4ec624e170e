import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { MidgeError } from '../../runtime/base/errors.ts';
import { formatSize, GiB } from '../../runtime/base/units.ts';
import { makeFolder, readBytes, writeFile } from '../../runtime/platform/node/files.ts';
import { buildFolder, sourceMapFileOf } from '../building/bundle-source.ts';
import type { Part } from '../building/compile.ts';
import { orShipped } from '../building/shipped.ts';
import { keyOption } from '../options/common.ts';
import { print, printJson, printTable } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

const LARGEST_SHOWN = 5;

export const build: Verb = (program) =>
  program
    .verb('build <dir>', 'compile and sign an agent', 'midge build counter --key fleet.key --out counter.midge')
    .addOption(keyOption().makeOptionMandatory())
    .option('--out <file>', 'where the bundle goes (default: NAME.midge)')
    .option('--json', 'print the result as JSON')
    .action(async (folder: string, options: { key: string; out?: string; json?: true }) => {
      const { unlockKey } = await import('../keys/key-files.ts');
      const secretKey = await unlockKey(options.key);
      const { bytes, sourceMap, parts, manifest, loadedBytes } = await buildFolder(orShipped(folder), secretKey);
      const { name, version, memory } = manifest;
      const file = options.out ?? `${name}.midge`;
      // A slip such as `--out fleet.key` must not destroy what is there.
      if (!file.endsWith('.midge') && existsSync(file) && (readBytes(file, GiB)[0] ?? bytes[0]) !== bytes[0]) {
        throw new MidgeError('conflict', `${file} exists and is not a bundle. Choose another --out.`);
      }
      makeFolder(dirname(file));
      writeFile(file, bytes);
      writeFile(sourceMapFileOf(file), sourceMap);
      if (options.json) return printJson({ name, version, file, bytes: bytes.length, loadedBytes, memory, parts });
      const heap = `${formatSize(loadedBytes)} of its ${formatSize(memory)}`;
      print(`Wrote ${file}: ${name} ${version}, ${bytes.length} bytes. Loaded, it takes ${heap}.`);
      printLargest(parts);
    });

function printLargest(parts: readonly Part[]): void {
  const sum = (some: readonly Part[]): number => some.reduce((total, { bytes }) => total + bytes, 0);
  const share = (bytes: number): string => `${Math.round((100 * bytes) / sum(parts))}%`;
  const row = (name: string, bytes: number): string[] => [name, formatSize(bytes), share(bytes)];
  const [largest, rest] = [parts.slice(0, LARGEST_SHOWN), parts.slice(LARGEST_SHOWN)];
  const rows = largest.map(({ name, isPackage, bytes }) => row(isPackage ? `${name} (package)` : name, bytes));
  if (rest.length > 0) rows.push(row(`${rest.length} more`, sum(rest)));
  printTable(['CODE', 'SIZE', 'SHARE'], rows);
}
