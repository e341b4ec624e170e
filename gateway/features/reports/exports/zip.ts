import { deflateRawSync } from 'node:zlib';
import { strToU8, Zip, ZipPassThrough } from 'fflate';

export type ZipEntry = readonly [path: string, text: string];

const DEFLATE = 8;

/**
 * An entry that is pushed whole. Java's ZipInputStream refuses a streamed one that is not deflated, and fflate's own
 * ZipDeflate would keep its buffers until the archive ends.
 */
class DeflatedEntry extends ZipPassThrough {
  override compression = DEFLATE;

  protected override process(bytes: Uint8Array): void {
    this.ondata(null, deflateRawSync(bytes, { chunkSize: 1024 }), true);
  }
}

/** A zip file, a batch of entries at a time. */
export async function* zipOf(batches: AsyncIterable<readonly ZipEntry[]>): AsyncGenerator<Uint8Array> {
  const written: Uint8Array[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    written.push(bytes);
  });
  for await (const entries of batches) {
    for (const [path, text] of entries) {
      const file = new DeflatedEntry(path);
      zip.add(file);
      file.push(strToU8(text), true);
    }
    yield Buffer.concat(written.splice(0));
  }
  zip.end();
  yield Buffer.concat(written);
}
