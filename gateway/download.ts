import { Readable } from 'node:stream';

type Chunk = string | Uint8Array;

/** What a route returns to have a file streamed, no faster than the caller reads it. */
export class Download {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Readable;

  constructor(fileName: string, mediaType: string, chunks: Iterable<Chunk> | AsyncIterable<Chunk>) {
    this.headers = { 'content-type': mediaType, 'content-disposition': `attachment; filename="${fileName}"` };
    this.body = Readable.from(chunks, { objectMode: false });
  }
}
