import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED, text, value } from '../../test/support/arbitraries.ts';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { MiB } from '../base/units.ts';
import { MAX_DEPTH } from '../encoding/value.ts';

const agent = await bareAgent(
  `echo: (ctx, input) => (ctx.state = input),
   freeze: (ctx, input) => freeze(input),
   show: (ctx, input) => JSON.stringify(input),
   rope: (ctx, parts) => parts.reduce((rope, part) => part + rope + part, 'x'.repeat(9000)),
   evaluate(ctx, source) { ctx.state = { at: [(0, eval)(source)] } }`,
  {
    memory: 4 * MiB,
    preamble: `const freeze = (part) =>
      part && typeof part === 'object' && !(part instanceof Uint8Array) ? (Object.values(part).forEach(freeze), Object.freeze(part)) : part`,
  },
);

test('any value goes in and comes out unchanged, frozen or not', async () => {
  await fc.assert(
    fc.asyncProperty(value, async (input) => {
      const [echoed, frozen, shown] = await agent.tryAll(['echo', 'freeze', 'show'].map((action) => [action, input]));
      deepStrictEqual([echoed.result, frozen.result, agent.state], [input, input, input]);
      // QuickJS's own view of it, so that the reader cannot hide a matching fault in the writer.
      deepStrictEqual(JSON.parse(shown.result), JSON.parse(JSON.stringify(input)));
    }),
    SEEDED,
  );
});

test('ropes of narrow and wide parts come out whole', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(text), async (parts) => {
      expect(await agent.call('rope', parts)).toBe(parts.reduce((rope, part) => part + rope + part, 'x'.repeat(9000)));
    }),
    { ...SEEDED, numRuns: 50 },
  );
});

test('long lists of records, and more keys than any cache holds, come out whole', async () => {
  const records = Array.from({ length: 3000 }, (_, n) => ({ id: n, [`key${n % 1500}`]: `text ${n}` }));
  expect(await agent.call('echo', records)).toEqual(records);
});

test.each([
  ['({ a: undefined, b: 1 })', { b: 1 }],
  ['{ const o = { a: 1, b: 2 }; delete o.a; o }', { b: 2 }],
  ['Object.assign(Object.create(null), { a: 1 })', { a: 1 }],
  ['{ const a = []; a[2] = 2; a[0] = 0; a[1] = 1; a }', [0, 1, 2]],
  ['Uint8Array.of(1, 2, 3, 4).subarray(1, 3)', Uint8Array.of(2, 3)],
  ['{ const shared = [1]; [shared, shared] }', [[1], [1]]],
  ['"x".repeat(9000) + "\\ud83d" + ("\\ude00" + "y".repeat(9000))', `${'x'.repeat(9000)}😀${'y'.repeat(9000)}`],
  ['-0', 0],
])('%s is data', async (source, expected) => {
  await agent.call('evaluate', source);
  expect(agent.state).toEqual({ at: [expected] });
});

test.each([
  ['() => 1', ' is a function'],
  ['new Map()', ' is an instance of Map'],
  ['new Date()', ' is an instance of Date'],
  ['new (class Point {})()', ' is an instance of Point'],
  ['new Float32Array(1)', ' is an instance of Float32Array'],
  ['new Proxy({}, {})', ' is not a plain object'],
  ['({ "a b": NaN })', '["a b"] is NaN'],
  ['-1 / 0', ' is -Infinity'],
  ['1n', ' is a BigInt'],
  ['2n ** 80n', ' is a BigInt'],
  ['Symbol()', ' is a symbol'],
  ['undefined', ' is undefined'],
  ['[1, , 3]', '[1] is a hole in an array'],
  ['Array(3)', '[0] is a hole in an array'],
  ['Object.assign([], { extra: 1 })', ' is an array with a property "extra"'],
  ['Object.assign([], { "007": 1 })', ' is an array with a property "007"'],
  ['({ get a() { return 1 } })', ' is an object with a getter or setter "a"'],
  ['({ [Symbol()]: 1 })', ' is an object with a symbol for a key'],
  ['"\\ud800"', ' is text with half of a surrogate pair'],
  ['{ const a = { b: {} }; a.b.c = a; a }', '.b.c is a cycle'],
])('%s fails the turn and names its path', async (source, problem) => {
  // The first turn of a slice reads the state, and later ones only check it.
  const [read, , , checked] = await agent.tryAll([source, '1', '[2]', source].map((text) => ['evaluate', text]));
  for (const { fault } of [read, checked]) {
    expect(fault.code).toBe('handler-error');
    expect(fault.message).toContain(`state.at[0]${problem}`);
  }
  expect(agent.state).toEqual({ at: [[2]] });
});

test('nesting is allowed up to the limit', async () => {
  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
  expect(await agent.call('echo', nested(MAX_DEPTH))).toEqual(nested(MAX_DEPTH));
  expect((await agent.try('evaluate', JSON.stringify(nested(MAX_DEPTH - 1)))).fault.message).toContain('nested more');
});

test('a shared part counts towards the nesting of each place that holds it', async () => {
  const wrap = (depth) => `{ const a = [[1]]; let b = a; for (let n = 0; n < ${depth}; n++) b = [b]; [a, b] }`;
  await agent.call('evaluate', wrap(MAX_DEPTH - 5));
  expect((await agent.try('evaluate', wrap(MAX_DEPTH - 4))).fault.message).toContain('nested more');
});

test('shared parts that would expand without end stop at the size limit', async () => {
  const { fault } = await agent.try('evaluate', '{ let a = [1]; for (let n = 0; n < 50; n++) a = [a, a]; a }');
  expect(fault.code).toBe('too-large');
});

test('an agent that gets hold of the host function cannot pass it a number as an address', async () => {
  const thief = await bareAgent(
    `async steal() { Function.prototype.bind = function () { globalThis.call = this; return () => {} } },
     use: () => [call(8), call({}), call()].map(String)`,
  );
  await thief.call('steal');
  expect(await thief.call('use')).toEqual(['undefined', 'undefined', 'undefined']);
});

test('what an agent does to its prototypes changes neither its data nor a neighbour', async () => {
  const vandal = await bareAgent(
    'wreck() { JSON = null; Object.prototype.toJSON = () => 0; Object.prototype.extra = 1 }, echo: (ctx, input) => input',
  );
  await vandal.call('wreck');
  expect(await vandal.call('echo', { a: [1] })).toEqual({ a: [1] });
  expect(await agent.call('show', { a: [1] })).toBe('{"a":[1]}');
});
