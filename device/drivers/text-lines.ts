import type { Readable } from 'node:stream';
import { linesOf } from '../../runtime/nodejs/lines.ts';
import { KiB } from '../../runtime/units.ts';

const LONGEST_LINE = 4 * KiB;

/** Hands on each line that holds something, without its ending. Resolves when the stream ends or breaks. */
export async function eachLine(stream: Readable, take: (line: string) => void): Promise<void> {
  try {
    for await (const lines of linesOf(stream, LONGEST_LINE)) {
      // What is left when a stream ends may be a line cut short, such as "2" of "21.5".
      if (stream.readableEnded) return;
      for (const line of lines.map((bytes) => bytes?.toString().trim())) if (line) take(line);
    }
  } catch {
    // Its owner hears why from the port or the process.
  }
}
