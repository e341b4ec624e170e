import type { Readable } from 'node:stream';
import { KiB } from '../../runtime/base/units.ts';
import { linesOf } from '../../runtime/platform/node/serial/lines.ts';

const LONGEST_LINE = 4 * KiB;
const [CR, LF] = [0x0d, 0x0a];

/** Hands on each line that holds something, without its CR, LF or both. Resolves when the stream ends or breaks. */
export async function eachLine(stream: Readable, take: (line: string) => void): Promise<void> {
  let hasEnded = false;
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      for await (const chunk of stream) yield chunk.map((byte: number) => (byte === CR ? LF : byte));
    } catch {
      // The port or the process reports the error itself.
    }
    hasEnded = true;
  }
  for await (const lines of linesOf(chunks(), LONGEST_LINE)) {
    // What is left when a stream ends may be a line cut short, such as "2" of "21.5".
    if (hasEnded) return;
    for (const line of lines.map((bytes) => bytes?.toString().trim())) if (line) take(line);
  }
}
