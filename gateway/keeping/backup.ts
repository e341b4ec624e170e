import { pipeline, Readable } from 'node:stream';
import { createGzip, gunzipSync } from 'node:zlib';
import { concatBytes, sameBytes, utf8, viewOf } from '../../runtime/encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../../runtime/encoding/cbor.ts';
import { MidgeError } from '../../runtime/errors.ts';
import { readBytes } from '../../runtime/nodejs/files.ts';
import type { CopyableStore, Row } from '../../runtime/store/store.ts';
import { GiB, KiB } from '../../runtime/units.ts';
import { PARTITION } from '../identity.ts';
import { readFolderFiles } from './folder-files.ts';

/* A backup is gzip over a heading and then entries, each a 32-bit length and the CBOR of [is a file, key, bytes]. */

const HEADING = utf8('midge backup 1\n');
const LENGTH_BYTES = 4;
const CHUNK = 64 * KiB;

/** All that a gateway is. */
export interface Contents {
  readonly rows: Row[];
  readonly files: Row[];
}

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

/** Reads it whole before anything is done with it, since only its end shows that it is not damaged. */
export function readBackup(path: string): Contents {
  const bytes = unzipped(readBytes(path, GiB), path);
  if (!sameBytes(bytes.subarray(0, HEADING.length), HEADING)) {
    throw new MidgeError('bad-input', `${path} is not a backup that this release of Midge can read.`);
  }
  const contents: Contents = { rows: [], files: [] };
  for (let position = HEADING.length; position < bytes.length; ) {
    const start = position + LENGTH_BYTES;
    position = start + bytes.readUInt32BE(position);
    const [isFile, ...row] = decodeStored<[boolean, ...Row]>(bytes.subarray(start, position));
    contents[isFile ? 'files' : 'rows'].push(row);
  }
  return contents;
}

function unzipped(bytes: Uint8Array, path: string): Buffer {
  try {
    return gunzipSync(bytes);
  } catch {
    throw new MidgeError('bad-input', `${path} is not a whole backup.`);
  }
}

function entryOf(isFile: boolean, row: Row): Uint8Array[] {
  const [length, entry] = [new Uint8Array(LENGTH_BYTES), encodeCbor([isFile, ...row])];
  viewOf(length).setUint32(0, entry.length);
  return [length, entry];
}
