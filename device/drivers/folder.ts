import { constants } from 'node:fs';
import { lstat, open, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { KiB } from '../../runtime/base/units.ts';
import { isObject, type Value } from '../../runtime/encoding/value.ts';
import { type Driver, role } from './kit/driver.ts';
import { duration, filePath, orElse } from './kit/settings.ts';

const PAGE = 8;
const TEXT_BYTES = 64 * KiB;
const NANOSECONDS_A_MILLISECOND = 1_000_000n;

/** Marks sort by change time, which unlike the modification time is updated when a file is copied or moved in. */
const markOf = (nanoseconds: bigint, name = ''): string => `${nanoseconds.toString().padStart(20, '0')}/${name}`;
const markAt = (milliseconds: number): string => markOf(BigInt(milliseconds) * NANOSECONDS_A_MILLISECOND);

/** The documents that have come into a folder, or changed, since a mark. It keeps nothing: the caller holds the mark. */
export const folder: Driver = {
  call: role({
    settings: { path: filePath, settle: orElse<number>('2s', duration(10)) },
    open: ({ path, settle }, wire) => ({
      call: (args) => pageAfter(resolve(wire.folder, path), isObject(args) ? args.after : undefined, settle),
    }),
    simulate: () => ({ call: () => ({ documents: [], mark: markAt(Date.now()), hasMore: false }) }),
  }),
};

/** @param settle a file that has changed more lately than this may still be being written */
async function pageAfter(path: string, after: Value | undefined, settle: number): Promise<Value> {
  const names = (await readdir(path)).filter((name) => !name.startsWith('.'));
  const latest = markAt(Date.now() - settle);
  if (typeof after !== 'string') return { documents: [], mark: latest, hasMore: false };
  const due = [];
  for (const name of names) {
    const stats = await lstat(join(path, name), { bigint: true }).catch(() => undefined);
    const mark = stats?.isFile() ? markOf(stats.ctimeNs, name) : '';
    if (stats && mark > after && mark < latest) due.push({ name, mark, stats });
  }
  const page = due.sort((a, b) => (a.mark < b.mark ? -1 : 1)).slice(0, PAGE);
  const documents = page.map(async ({ name, stats }) => ({
    name,
    size: Number(stats.size),
    modifiedAt: Number(stats.mtimeMs),
    // One that cannot be read must not hold up those behind it.
    text: await textOf(join(path, name)).catch(() => ''),
  }));
  return { documents: await Promise.all(documents), mark: page.at(-1)?.mark ?? after, hasMore: due.length > PAGE };
}

/** The start of a file, or an empty string if it is not text. */
async function textOf(path: string): Promise<string> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(TEXT_BYTES), 0, TEXT_BYTES, 0).finally(() => file.close());
  const bytes = buffer.subarray(0, bytesRead);
  const marked = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  if (!marked && bytes.includes(0)) return '';
  try {
    return new TextDecoder(marked ?? 'utf-8', { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return new TextDecoder(marked ?? 'windows-1252').decode(bytes);
  }
}
