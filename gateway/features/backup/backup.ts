import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { KiB, MiB } from '../../../runtime/base/units.ts';
import { concatBytes, sameBytes, utf8, viewOf } from '../../../runtime/encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import { systemReason } from '../../../runtime/platform/node/files.ts';
import type { CopyableStore, Row } from '../../../runtime/store/store.ts';
import { PARTITION } from '../../core/identity.ts';
import { readFolderFiles } from './folder-files.ts';

/* A backup is gzip over a heading and then entries, each a 32-bit length and the CBOR of [is a file, key, bytes]. Files come first. */

const HEADING = utf8('midge backup 1\n');
const LENGTH_BYTES = 4;
const CHUNK = 64 * KiB;

/** All of a gateway's data. Its rows may be far more than fit in memory. */
export interface Contents {
  readonly rows: AsyncIterable<Row>;
  readonly files: readonly Row[];
}

type Entry = [isFile: boolean, ...Row];

/** The gateway as it was at one moment, while it goes on working. */
export function backupOf(store: CopyableStore, folder: string): AsyncIterable<Uint8Array> {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let pending = [HEADING, ...readFolderFiles(folder).flatMap((file) => entryOf(true, file))];
    let size = 0;
    for await (const row of store.snapshot(PARTITION)) {
      pending.push(...entryOf(false, row));
      size += row[0].length + row[1].length;
      if (size < CHUNK) continue;
      yield concatBytes(...pending);
      [pending, size] = [[], 0];
    }
    yield concatBytes(...pending);
  }
  // A failure reaches the caller through the stream that it reads.
  return pipeline(Readable.from(chunks()), createGzip(), () => undefined);
}

/** Reads the whole file once before using any of it, since gzip's checksum is at the end. */
export async function readBackup(path: string): Promise<Contents> {
  await finished(Readable.from(unzipped(path)).resume());
  const files: Row[] = [];
  for await (const [isFile, ...file] of entriesIn(path)) {
    if (!isFile) break;
    files.push(file);
  }
  async function* rows(): AsyncGenerator<Row> {
    for await (const [isFile, ...row] of entriesIn(path)) if (!isFile) yield row;
  }
  return { rows: rows(), files };
}

async function* entriesIn(path: string): AsyncGenerator<Entry> {
  let [pending, isHeadingRead] = [Buffer.alloc(0), false];
  for await (const chunk of unzipped(path)) {
    pending = Buffer.concat([pending, chunk]);
    if (!isHeadingRead) {
      if (!sameBytes(pending.subarray(0, HEADING.length), HEADING)) break;
      [pending, isHeadingRead] = [pending.subarray(HEADING.length), true];
    }
    while (pending.length >= LENGTH_BYTES && pending.length >= LENGTH_BYTES + pending.readUInt32BE()) {
      const end = LENGTH_BYTES + pending.readUInt32BE();
      yield decodeStored<Entry>(pending.subarray(LENGTH_BYTES, end));
      pending = pending.subarray(end);
    }
  }
  if (!isHeadingRead || pending.length > 0)
    throw new MidgeError('bad-input', `${path} is not a backup that this release of Midge can read.`);
}

async function* unzipped(path: string): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(createReadStream(path), createGunzip({ chunkSize: MiB }), () => undefined);
  } catch (error) {
    throw error instanceof Error && 'syscall' in error
      ? new MidgeError('io-error', `cannot read ${path}: ${systemReason(error)}.`)
      : new MidgeError('bad-input', `${path} is not a whole backup.`);
  }
}

function entryOf(isFile: boolean, row: Row): Uint8Array[] {
  const [length, entry] = [new Uint8Array(LENGTH_BYTES), encodeCbor([isFile, ...row])];
  viewOf(length).setUint32(0, entry.length);
  return [length, entry];
}
