// JSRuntime, JSContext and classes.
import { NOW, offsetWhere, range } from './specimen.js';

const STRUCT_BYTES = 320;
const FIRST_THRESHOLD = 256 * 1024;
const NO_FUNCTION = 0x7ff_ffff;
const FIRST_INDEX_ATOM = 1 << 31;

export function deriveRuntime(specimen, derive, { Runtime, ClassId, JsClass, Strip, Chunk }) {
  const { c, word, byte, bytes, payload, evaluate, arity, runtime } = specimen;
  const fieldOf = (struct, test) => offsetWhere((at) => test(word(struct + at), at), STRUCT_BYTES);
  const field = (test) => fieldOf(runtime, test);
  derive('Runtime.collectorThreshold', () => field((value) => value === FIRST_THRESHOLD));
  derive('Runtime.malloc', () => field((value) => arity(value) === 2));
  derive('Runtime.realloc', () => field((value) => arity(value) === 3));

  const [global, prototype] = ['globalThis', 'Object.prototype'].map(payload);
  const { context } = specimen;
  derive('Context.randomState', () => fieldOf(context, (value) => value === NOW * 1000));
  derive('Context.global', () => fieldOf(context, (value) => value === global));
  derive('Context.classPrototypes', () => fieldOf(context, (value) => word(value + ClassId.object * 8) === prototype));
  derive(
    'Context.interruptCounter',
    () =>
      specimen.changedBy(() => evaluate('for (let n = 0; n < 9; n++);'), context + 32, context + STRUCT_BYTES)[0] -
      context,
  );
  // It starts with the count of allocations.
  derive(
    'Runtime.mallocState',
    () => specimen.changedBy(() => c._QTS_NewObject(context), runtime, runtime + STRUCT_BYTES)[0] - runtime,
  );

  const symbol = payload('Symbol()');
  const sizeOf = (block) => word(block - 8 + Chunk.head) & ~7;
  derive('Runtime.atoms', () =>
    field((value) => sizeOf(value) < 65_536 && range(0, sizeOf(value)).some((at) => word(value + at) === symbol)),
  );
  const entries = sizeOf(word(runtime + Runtime.atoms)) / 4;
  derive('Runtime.atomCapacity', () => field((value) => value < entries && value >= entries - 3));

  derive('Runtime.exception', () =>
    specimen.trying(() => c._QTS_Throw(context, evaluate('12345')) && field((value) => value === 12_345)),
  );
  derive('Tag.uninitialized', () => word(runtime + Runtime.exception + 4));

  /** The first byte after the exception that is zero, and that makes an expression true once it is set. */
  const switchFor = (value, code) =>
    range(Runtime.exception + 8, STRUCT_BYTES, 1).find((at) => byte(runtime + at) === 0 && isTrueWith(at, value, code));
  const isTrueWith = (at, value, code) =>
    specimen.trying(() => {
      bytes[runtime + at] = value;
      return payload(code) === 1;
    });
  derive('Runtime.isThrowingNoMemory', () =>
    switchFor(1, '(() => { try { new ArrayBuffer(1e9) } catch (error) { return !(error instanceof Error) } })()'),
  );
  const lacksSource = '!String(() => 123).includes(123)';
  const hasLines = '(() => 0).lineNumber > 0';
  derive('Runtime.stripFlags', () => switchFor(1, lacksSource));
  const stripping = (code) => [1, 2, 4].find((bit) => isTrueWith(Runtime.stripFlags, bit, code));
  derive('Strip.source', () => stripping(`${lacksSource} && ${hasLines}`));
  derive('Strip.debugInfo', () => Strip.source && stripping(`!(${hasLines})`));
  // With a bad pointer there, a rejection traps and other code does not.
  const survives = (at, code) => specimen.trying(() => bytes.writeInt32LE(NO_FUNCTION, runtime + at) && evaluate(code));
  derive('Runtime.rejectionTracker', () =>
    field(
      (value, at) => value === 0 && survives(at, 'Promise.resolve(), Error()') && !survives(at, 'Promise.reject()'),
    ),
  );

  // Each class starts with its own id.
  const strideIn = (table) =>
    range(8, 64).find((size) => [1, 2, 3, 4, 5].every((id) => word(table + id * size) === id));
  derive('Runtime.classes', () => field(strideIn));
  const classes = word(runtime + Runtime.classes);
  derive('JsClass.size', () => strideIn(classes));
  const ofString = (at) => word(classes + ClassId.string * JsClass.size + at);
  derive('JsClass.exoticMethods', () =>
    offsetWhere((at) => ofString(at) > specimen.exports.table.length && arity(word(ofString(at))) > 0, JsClass.size),
  );

  // A String object's first exotic method must be get_own_property, which describes its first character.
  const descriptor = c._malloc(128);
  bytes.fill(0xee, descriptor, descriptor + 128);
  derive('Descriptor.size', () => {
    const getOwnProperty = specimen.exports.table.get(word(ofString(JsClass.exoticMethods)));
    const describe = () =>
      getOwnProperty(context, descriptor, bytes.readBigInt64LE(evaluate('Object("a")')), FIRST_INDEX_ATOM);
    return specimen.changedBy(describe, descriptor, descriptor + 128).at(-1) + 4 - descriptor;
  });
  derive('Descriptor.value', () => offsetWhere((at) => word(descriptor + at + 4) === specimen.tag('""')));
}
