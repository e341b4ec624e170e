import { Readable } from 'node:stream';

type Chunk = string | Uint8Array;

/** What a route returns to have a file streamed, no faster than the caller reads it. */
export class Download<MediaType extends string = string> {
  readonly headers: { readonly 'content-type': MediaType; readonly 'content-disposition': string };
  readonly body: Readable;

  constructor(fileName: string, mediaType: MediaType, chunks: Iterable<Chunk> | AsyncIterable<Chunk>) {
    this.headers = { 'content-type': mediaType, 'content-disposition': `attachment; filename="${fileName}"` };
    this.body = Readable.from(chunks, { objectMode: false });
  }
}
