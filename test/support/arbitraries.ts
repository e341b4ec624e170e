import fc from 'fast-check';
import { setProperty } from '../../runtime/encoding/value.ts';

export const SEEDED = { seed: 20_260_101, numRuns: 300 };

const latin1 = fc.integer({ min: 0, max: 255 }).map((code) => String.fromCharCode(code));

/** ASCII, Latin-1 and wide text, on both sides of every length at which a codec changes its method. */
export const text = fc.oneof(
  fc.string(),
  fc.string({ unit: latin1 }),
  fc.string({ unit: 'binary' }),
  fc.constantFrom('\ufeff', '\ufffd', '\0', 'Ã©'),
  fc
    .tuple(fc.constantFrom('', '\ufeff', 'é', '😀'), fc.nat(300), fc.constantFrom('', 'ÿ', '\ufffd', '€'))
    .map(([head, length, tail]) => head + 'x'.repeat(length) + tail),
);

const key = fc.oneof(
  text,
  fc.constantFrom('__proto__', 'constructor', 'toJSON', 'length', '$bytes', '$$bytes', '-1', '01', '2147483648'),
  fc.nat().map(String),
);

/** Negative zero is left out: as in JSON, it is kept as zero. */
const number = fc
  .oneof(fc.integer(), fc.maxSafeInteger(), fc.double({ noNaN: true, noDefaultInfinity: true }))
  .map((number) => number + 0);

function objectFrom(entries) {
  const object = {};
  for (const [key, value] of entries) setProperty(object, key, value);
  return object;
}

export const { value, object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(fc.constant(null), fc.boolean(), number, text, fc.uint8Array()),
    fc.array(tie('value'), { maxLength: 5 }),
    tie('object'),
  ),
  object: fc.array(fc.tuple(key, tie('value')), { maxLength: 5 }).map(objectFrom),
}));

/** Bytes with a few of them overwritten, and perhaps cut short. */
export const damaged = (bytes) =>
  fc
    .tuple(bytes, fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 }), fc.nat(2))
    .map(([original, changes, cut]) => {
      const copy = new Uint8Array(original);
      for (const [position, byte] of changes) copy[position % copy.length] = byte;
      return copy.subarray(0, copy.length - cut);
    });
