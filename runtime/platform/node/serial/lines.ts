const NEWLINE = 0x0a;

/**
 * Splits a stream into lines, giving those of each chunk together. A line that is longer than `limit` comes as
 * `undefined` and is never held whole, which `node:readline` cannot promise.
 */
export async function* linesOf(input: AsyncIterable<Buffer>, limit: number): AsyncGenerator<(Buffer | undefined)[]> {
  let pieces: Buffer[] = [];
  let length = 0;
  const finish = (last: Buffer): Buffer | undefined => {
    const line = length + last.length > limit ? undefined : length === 0 ? last : Buffer.concat([...pieces, last]);
    [pieces, length] = [[], 0];
    return line;
  };
  for await (const chunk of input) {
    const lines: (Buffer | undefined)[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      lines.push(finish(chunk.subarray(start, end)));
    }
    length += chunk.length - start;
    if (length <= limit) pieces.push(chunk.subarray(start));
    yield lines;
  }
  if (length > 0) yield [finish(Buffer.alloc(0))];
}
