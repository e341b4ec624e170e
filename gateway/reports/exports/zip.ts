import { strToU8, Zip, ZipPassThrough } from 'fflate';

export type ZipEntry = readonly [path: string, text: string];

/** A zip file, a batch of entries at a time. They are too small to gain much from compression. */
export async function* zipOf(batches: AsyncIterable<readonly ZipEntry[]>): AsyncGenerator<Uint8Array> {
  const written: Uint8Array[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    written.push(bytes);
  });
  for await (const entries of batches) {
    for (const [path, text] of entries) {
      const file = new ZipPassThrough(path);
      zip.add(file);
      file.push(strToU8(text), true);
    }
    yield Buffer.concat(written.splice(0));
  }
  zip.end();
  yield Buffer.concat(written);
}
