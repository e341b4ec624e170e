import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';

const FRAME = /^( +at .*?)\bbundle\.js:(\d+):(\d+)/gm;

/** Turns places in a bundle's code, in a stack trace, back into the files and lines that the developer wrote. */
export function traceMapper(sourceMap: string): (text: string) => string {
  let map: TraceMap | undefined;
  return (text) =>
    text.replace(FRAME, (frame, lead: string, line: string, column: string) => {
      try {
        map ??= new TraceMap(sourceMap);
        const place = originalPositionFor(map, { line: Number(line), column: Number(column) - 1 });
        return place.source === null ? frame : `${lead}${place.source}:${place.line}:${place.column + 1}`;
      } catch {
        // An agent can log any numbers that it likes, and a map is only an aid.
        return frame;
      }
    });
}
