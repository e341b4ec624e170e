import { MiB } from '../base/units.ts';

/*
 * Where things are in the memory of quickjs-emscripten 0.32.0 (release-sync; QuickJS 2025-09-13, dlmalloc, wasm32).
 * `npm run engine:layout` derives these values from a build and lists those that differ. An instance checks a few of
 * them when it starts.
 */

/** The only static data that changes: the allocator's and libc's. */
export const STATICS_START = 86_016;
export const STACK_FLOOR = 90_208;
export const HEAP_START = 5_333_088;

/** Midge's own fields about a heap. They lie at the unused floor of the C stack, so that they are part of its image. */
export const Notes = {
  collectAt: STACK_FLOOR,
  usedWhenCollected: STACK_FLOOR + 4,
  /** The `Attempt` that the next turn is. */
  attempt: STACK_FLOOR + 8,
  /** These three are `HeapLimit`'s. */
  ceiling: STACK_FLOOR + 12,
  allowance: STACK_FLOOR + 16,
  loadedStateSize: STACK_FLOOR + 20,
} as const;
export const STATICS_END = STACK_FLOOR + 24;

/** A turn that runs out of memory is tried again with no garbage in the heap, and then perhaps with a loan. */
export const Attempt = { first: 0, collected: 1, withLoan: 2 } as const;
export type Attempt = (typeof Attempt)[keyof typeof Attempt];

/** Above every heap: input is laid out here, so that it takes none of the agent's heap. */
export const SCRATCH_START = 96 * MiB;
export const Scratch = {
  argumentPointers: SCRATCH_START,
  highestTop: SCRATCH_START + 32,
  value: SCRATCH_START + 40,
  undefined: SCRATCH_START + 48,
  fileName: SCRATCH_START + 64,
  exoticMethods: SCRATCH_START + 128,
  input: SCRATCH_START + 256,
} as const;
export const MEMORY_BYTES = 128 * MiB;

/** dlmalloc keeps free chunks in rings of one size, in trees of such rings, and one apart: its "designated victim". */
export const Malloc = {
  programBreak: 86_864,
  smallMap: 88_260,
  treeMap: 88_264,
  victimSize: 88_268,
  topSize: 88_272,
  victim: 88_280,
  top: 88_284,
  smallBins: 88_300,
  treeBins: 88_564,
} as const;
export const Chunk = { head: 4, next: 8, left: 16, right: 20, linksEnd: 32 } as const;
export const Runtime = {
  malloc: 0,
  realloc: 8,
  mallocState: 16,
  atomCapacity: 44,
  atoms: 56,
  classes: 68,
  collectables: 80,
  collectorThreshold: 108,
  exception: 136,
  isThrowingNoMemory: 145,
  rejectionTracker: 160,
  stripFlags: 228,
} as const;
export const Context = { classPrototypes: 56, global: 208, randomState: 224, interruptCounter: 232 } as const;

/** Objects, shapes and code are all on one ring, by their `link`. An object's kind is 0. */
export const Collectable = { kind: 4, kindMask: 0xf, link: 8, next: 4 } as const;
/** A string, too, starts with its `referenceCount`. */
export const JsObject = {
  referenceCount: 0,
  flags: 5,
  classId: 6,
  shape: 20,
  slots: 24,
  capacity: 32,
  elements: 36,
  elementCount: 40,
} as const;
export const ObjectFlag = { extensible: 1, exotic: 4, fastArray: 8 } as const;
export const JsClass = { size: 24, exoticMethods: 20 } as const;
export const Descriptor = { size: 32, value: 8 } as const;
/** A built-in method's entry in static memory. `takesMagic` is a value of `signature`. */
export const FunctionEntry = { magic: 6, signature: 9, pointer: 12, takesMagic: 1 } as const;
export const Shape = { propertyCount: 32, prototype: 44, properties: 48 } as const;
export const Property = { writable: 2 << 26, enumerable: 4 << 26, notPlainValue: 0x30 << 26 } as const;
export const JsString = { length: 4, kind: 8, characters: 16 } as const;
export const Rope = { isWide: 8, left: 16, right: 24 } as const;

/** A value is 8 bytes: a payload and then a tag. Any other tag is the shifted high half of a float. */
export const Tag = {
  bigInt: -9,
  symbol: -8,
  string: -7,
  rope: -6,
  object: -1,
  int: 0,
  bool: 1,
  null: 2,
  undefined: 3,
  uninitialized: 4,
  exception: 6,
  shortBigInt: 7,
} as const;
export const FLOAT_TAG_SHIFT = 0x7ff80000 - Tag.bigInt + 1;

export const ClassId = { object: 1, array: 2, error: 3, number: 4, string: 5, date: 10, uint8Array: 23 } as const;

/** What QuickJS drops as it compiles. An agent's own code keeps its line numbers. */
export const Strip = { source: 1, debugInfo: 2 } as const;

/** QuickJS's binary object format, as `JS_ReadObject` reads it. `uint8Array` follows `typedArray`. */
export const Binary = {
  version: 5,
  null: 1,
  undefined: 2,
  false: 3,
  true: 4,
  int: 5,
  float: 6,
  string: 7,
  object: 8,
  array: 9,
  typedArray: 14,
  arrayBuffer: 15,
  uint8Array: 2,
} as const;

/** The build's minified names for the imports that Midge replaces, and for one export. */
export const Import = {
  callFunction: 's',
  shouldInterrupt: 'i',
  freeHostRef: 't',
  environSizes: 'f',
  resizeHeap: 'k',
  now: 'p',
  localtime: 'm',
  tzset: 'n',
} as const;
export const STACK_POINTER_EXPORT = 'Oa';
export const TM_GMTOFF = 36;
