// Values, strings, objects and shapes.
import { offsetWhere, range } from './specimen.js';

const HIGH_HALF_OF_ONE_AND_A_HALF = 0x3ff80000;
const PROPERTY_FLAGS = ~0 << 26;
const SHAPE_KIND = 2;

export function deriveValues(specimen, derive, { Tag }) {
  const { c, word, byte, bytes, payload, tag, evaluate } = specimen;
  const joined = (letter) => `'${letter}'.repeat(9000) + 'b'.repeat(8000)`;
  const samples = {
    bigInt: '2n ** 99n',
    symbol: 'Symbol()',
    string: '"a"',
    object: '[]',
    int: '1',
    bool: 'true',
    null: 'null',
    undefined: 'void 0',
    exception: 'throw 1',
  };
  for (const [key, code] of Object.entries(samples)) derive(`Tag.${key}`, () => tag(code));
  derive('Tag.rope', () => [tag(joined('a'))].find((found) => found !== Tag.string));
  derive('Tag.shortBigInt', () => [tag('1n')].find((found) => found !== Tag.bigInt));
  derive('FLOAT_TAG_SHIFT', () => HIGH_HALF_OF_ONE_AND_A_HALF - tag('1.5'));

  const [narrow, wide, symbol] = ['"seventy"', '"seventĀ"', 'Symbol()'].map(payload);
  derive('JsString.length', () => offsetWhere((at) => word(narrow + at) === 7 && word(wide + at) === (7 | (1 << 31))));
  derive('JsString.kind', () => offsetWhere((at) => word(narrow + at) >>> 30 === 1 && word(symbol + at) >>> 30 === 3));
  derive('JsString.characters', () => bytes.indexOf('seventy', narrow) - narrow);

  if (Tag.rope !== undefined) {
    const [rope, wideRope] = ['a', 'Ā'].map((letter) => payload(joined(letter)));
    const partOf = (length) => offsetWhere((at) => word(word(rope + at) + 4) === length);
    derive('Rope.left', () => partOf(9000));
    derive('Rope.right', () => partOf(8000));
    derive('Rope.isWide', () => offsetWhere((at) => byte(rope + at) === 0 && byte(wideRope + at) === 1, 16, 1));
  }

  /** The version, an empty table of keys, and the value. */
  const encoded = (code) =>
    c._QTS_GetArrayBuffer(specimen.context, c._QTS_bjson_encode(specimen.context, evaluate(`(${code})`)));
  const forms = {
    null: 'null',
    undefined: 'void 0',
    false: 'false',
    true: 'true',
    int: '1',
    float: '1.5',
    string: '""',
    object: '{}',
    array: '[]',
    typedArray: 'new Uint8Array()',
    arrayBuffer: 'new ArrayBuffer()',
  };
  derive('Binary.version', () => byte(encoded('1')));
  for (const [key, code] of Object.entries(forms)) derive(`Binary.${key}`, () => byte(encoded(code) + 2));
  derive('Binary.uint8Array', () => byte(encoded(forms.typedArray) + 3));
}

export function deriveObjects(specimen, derive, { JsObject, ObjectFlag, Shape, Collectable, FunctionEntry }) {
  const { c, word, half, byte, payload, arity } = specimen;
  const handle = specimen.evaluate('({ a: 111, b: 222, c: 333 })');
  const [plain, array] = [word(handle), payload('(a => { while (a.push(444) < 5); return a })([])')];
  derive(
    'JsObject.referenceCount',
    () => specimen.changedBy(() => c._QTS_DupValuePointer(specimen.context, handle), plain, plain + 32)[0] - plain,
  );
  derive('JsObject.classId', () =>
    offsetWhere((at) => half(plain + at) < 9 && half(array + at) === half(plain + at) + 1, 32, 2),
  );
  const classes = {
    object: '{}',
    array: '[]',
    error: 'Error()',
    number: 'Object(1)',
    string: 'Object("")',
    date: 'new Date()',
    uint8Array: 'new Uint8Array()',
  };
  for (const [key, code] of Object.entries(classes))
    derive(`ClassId.${key}`, () => half(payload(code) + JsObject.classId));

  // The collector's mark, which comes before the flags, may differ too.
  const [open, closed, proxy] = ['{}', 'Object.preventExtensions({})', 'new Proxy({}, {})'].map(payload);
  derive('JsObject.flags', () => range(4, 8, 1).findLast((at) => byte(open + at) !== byte(closed + at)));
  const flagsOnlyIn = (one, other) => byte(one + JsObject.flags) & ~byte(other + JsObject.flags) || undefined;
  derive('ObjectFlag.extensible', () => flagsOnlyIn(open, closed));
  derive('ObjectFlag.exotic', () => flagsOnlyIn(proxy, open));
  derive('ObjectFlag.fastArray', () => flagsOnlyIn(array, open) & ~ObjectFlag.exotic || undefined);

  // The heap reader takes a byte array's elements from the same fields as an array's.
  const typed = payload('Uint8Array.of(9, 0, 0, 0, 0)');
  derive('JsObject.slots', () =>
    offsetWhere((at) => word(word(plain + at)) === 111 && word(word(plain + at) + 8) === 222),
  );
  derive('JsObject.elements', () =>
    offsetWhere((at) => word(word(array + at)) === 444 && word(word(typed + at)) === 9),
  );
  derive('JsObject.elementCount', () => offsetWhere((at) => word(array + at) === 5 && word(typed + at) === 5));
  derive('JsObject.capacity', () => offsetWhere((at) => word(array + at) > 5 && word(array + at) < 16));

  const prototype = payload('Object.prototype');
  const prototypeIn = (shape) => offsetWhere((at) => word(shape + at) === prototype);
  derive('JsObject.shape', () =>
    offsetWhere((at) => byte(word(plain + at) + 4) % 8 === SHAPE_KIND && prototypeIn(word(plain + at))),
  );
  const shapeOf = (object) => word(object + JsObject.shape);
  const five = payload('{ e: 1, d: 1, c: 1, b: 1, a: 1 }');
  derive('Shape.prototype', () => prototypeIn(shapeOf(plain)));
  derive('Shape.propertyCount', () =>
    offsetWhere((at) => word(shapeOf(plain) + at) === 3 && word(shapeOf(five) + at) === 5),
  );
  // A property is its flags and then its key. An index is its own key, with the top bit set.
  const indexed = payload('{ 77: 1 }');
  derive('Shape.properties', () => offsetWhere((at) => word(shapeOf(indexed) + at + 4) === (77 | (1 << 31)), 128));
  const flagsAt = (object, index) => word(shapeOf(object) + Shape.properties + index * 8) & PROPERTY_FLAGS;
  const flagsOf = (descriptor) => flagsAt(payload(`Object.defineProperty({}, 'a', { ${descriptor} })`), 0);
  derive('Property.writable', () => flagsOf('writable: true'));
  derive('Property.enumerable', () => flagsOf('enumerable: true'));

  // `min`, `max` and `hypot` take two arguments. The first two are one C function, with a magic of 0 or 1.
  const math = payload('Math');
  const indexOf = (name) => payload(`Object.getOwnPropertyNames(Math).indexOf('${name}')`);
  const [min, max, hypot] = ['min', 'max', 'hypot'].map((name) =>
    word(word(math + JsObject.slots) + indexOf(name) * 8 + 4),
  );
  derive(
    'Property.notPlainValue',
    () => flagsOf('get() {}') | (flagsAt(math, indexOf('min')) & ~flagsOf('writable: true, configurable: true')),
  );
  derive('FunctionEntry.magic', () => offsetWhere((at) => half(min + at) === 0 && half(max + at) === 1, 16, 2));
  derive('FunctionEntry.signature', () => range(4, 12, 1).find((at) => byte(hypot + at) === 0 && byte(min + at) > 0));
  derive('FunctionEntry.pointer', () =>
    offsetWhere(
      (at) =>
        at > FunctionEntry.signature &&
        word(min + at) === word(max + at) &&
        arity(word(min + at)) === arity(word(hypot + at)) + 1,
      24,
    ),
  );
  derive('FunctionEntry.takesMagic', () => byte(min + FunctionEntry.signature));

  // The newest object is the last on the ring, so its `next` is the ring's head, in the runtime.
  const newest = word(c._QTS_NewObject(specimen.context));
  const next = offsetWhere((at) => word(newest + at) > specimen.runtime && word(newest + at) < specimen.runtime + 256);
  derive('Runtime.collectables', () => word(newest + next) - specimen.runtime);
  derive('Collectable.link', () => word(word(newest + next)) - newest);
  derive('Collectable.next', () => next - Collectable.link);
  derive('Collectable.kind', () =>
    range(4, 8, 1).find((at) => byte(plain + at) % 8 === 0 && byte(shapeOf(plain) + at) % 8 === SHAPE_KIND),
  );
  // No experiment shows a bit field's width. This checks that four bits tell an object from a shape.
  derive('Collectable.kindMask', () =>
    [0xf].find(
      (mask) =>
        (byte(plain + Collectable.kind) & mask) === 0 &&
        (byte(shapeOf(plain) + Collectable.kind) & mask) === SHAPE_KIND,
    ),
  );
}
