// Static data, the stack and dlmalloc.
import { offsetWhere, range } from './specimen.js';

/** quickjs-emscripten links with STACK_SIZE=5MB. */
const STACK_BYTES = 5 * 1024 * 1024;
const WORKOUT = `[new Date().toString(), Math.random(), Math.pow(2.5, 0.3).toFixed(9), parseFloat('1e400'), 7n ** 99n,
  /(a|b)+/iu.exec('ab'), JSON.parse('[1.5]'), 'É'.normalize('NFD'), Promise.resolve(), new ArrayBuffer(1e9)]`;
/** From a chunk to the memory that malloc returns. */
const CHUNK_HEADER = 8;

export function deriveStatics(specimen, derive, found) {
  derive('HEAP_START', () => {
    const stackTop = specimen.exports[found.STACK_POINTER_EXPORT]();
    return specimen.c._malloc(1) - stackTop < 4096 ? stackTop : undefined;
  });
  const floor = found.HEAP_START - STACK_BYTES;
  const changed = specimen.changedBy(() => specimen.evaluate(WORKOUT), 0, floor + STACK_BYTES / 2);
  // If the stack's size has changed, static data ends above the floor, or far below it.
  derive('STACK_FLOOR', () => (changed.at(-1) < floor && floor - changed.at(-1) < 8192 ? floor : undefined));
  derive('STATICS_START', () => Math.floor(changed[0] / 1024) * 1024);
}

export function deriveAllocator(specimen, derive, { STATICS_START, STACK_FLOOR, Chunk }) {
  const { c, word } = specimen;
  const statics = range(STATICS_START, STACK_FLOOR);
  const holding = (value, among = statics) => among.find((address) => word(address) === value);
  /** Followed by a chunk in use, so that it is not merged when it is freed. */
  const chunkOf = (size) => [c._malloc(size - 4), c._malloc(1)][0] - CHUNK_HEADER;
  const free = (chunk) => specimen.changedBy(() => c._free(chunk + CHUNK_HEADER), STATICS_START, STACK_FLOOR);

  const [small, root, left, right] = [24, 320, 272, 352].map(chunkOf);
  const top = c._malloc(4092) - CHUNK_HEADER + 4096;
  derive('Chunk.head', () => offsetWhere((at) => (word(root + at) & ~7) === 320));
  const room = word(top + Chunk.head) & ~7;
  derive('Malloc.top', () => holding(top));
  derive('Malloc.topSize', () => holding(room));
  derive('Malloc.programBreak', () => statics.find((at) => word(at) > top + room && word(at) <= top + room + 64));

  let changed = free(root);
  derive('Malloc.treeMap', () => holding(1, changed));
  derive('Malloc.treeBins', () => holding(root, changed));
  derive('Chunk.next', () => offsetWhere((at) => word(root + at) === root));
  specimen.bytes.fill(0xff, left + CHUNK_HEADER, left + 128);
  derive('Chunk.linksEnd', () => specimen.changedBy(() => free(left), left, left + 128).at(-1) + 4 - left);
  free(right);
  derive('Chunk.left', () => offsetWhere((at) => word(root + at) === left));
  derive('Chunk.right', () => offsetWhere((at) => word(root + at) === right));

  // The rest of a chunk that is split becomes the victim.
  changed = specimen.changedBy(() => c._malloc(44), STATICS_START, STACK_FLOOR);
  derive('Malloc.victim', () => holding(left + 48, changed));
  derive('Malloc.victimSize', () => holding(272 - 48, changed));

  changed = free(small);
  derive('Malloc.smallMap', () => holding(1 << (24 / 8), changed));
  derive('Malloc.smallBins', () => holding(small, changed) - Chunk.next - 24);
}
