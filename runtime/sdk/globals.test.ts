import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED, text } from '../../test/support/arbitraries.ts';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { KiB } from '../base/units.ts';

const memory = 256 * KiB;

/** Runs one function in QuickJS and in Node, and expects the same of both. */
async function expectLikeNode(source, inputs) {
  const agent = await bareAgent(`run: (ctx, input) => (${source})(input)`, { memory });
  const inNode = new Function(`return ${source}`)();
  await fc.assert(
    fc.asyncProperty(inputs, async (input) => {
      expect(await agent.call('run', input)).toEqual(inNode(input));
    }),
    SEEDED,
  );
}

test('TextEncoder encodes as in Node, lone surrogates and short targets included', () =>
  expectLikeNode(
    `([text, room]) => {
      const target = new Uint8Array(room);
      const { read, written } = new TextEncoder().encodeInto(text, target);
      return [new TextEncoder().encode(text + '\\ud800'), new TextEncoder().encode(), read, written, target];
    }`,
    fc.tuple(text, fc.nat(20)),
  ));

test('TextDecoder decodes as in Node, whole or as a stream', () => {
  const piece = fc.oneof(
    fc.constantFrom('a', 'é', '€', '😀').map((character) => [...Buffer.from(character)]),
    fc.array(fc.constantFrom(0x80, 0xc3, 0xe2, 0xf0, 0x9f, 0xff), { maxLength: 2 }),
  );
  const bytes = fc
    .tuple(fc.constantFrom([], [0xef, 0xbb, 0xbf]), fc.array(piece))
    .map((parts) => Uint8Array.from(parts.flat(2)));
  return expectLikeNode(
    `([bytes, cut, options]) => {
      const decoder = new TextDecoder('utf-8', options);
      try {
        const streamed = decoder.decode(bytes.subarray(0, cut), { stream: true }) + decoder.decode(bytes.subarray(cut));
        return [streamed, decoder.decode(bytes.slice().buffer), decoder.decode()];
      } catch (error) {
        return error.name;
      }
    }`,
    fc.tuple(bytes, fc.nat(12), fc.record({ fatal: fc.boolean(), ignoreBOM: fc.boolean() })),
  );
});

test('crypto.getRandomValues fills just the view that it is given, up to 64 KiB', async () => {
  const agent = await bareAgent(
    `fill() { const all = new Uint32Array(6); crypto.getRandomValues(all.subarray(1, 5)); return [...all] },
     tooMany() { crypto.getRandomValues(new Uint8Array(65537)) }`,
    { memory },
  );
  const [first, second] = [await agent.call('fill'), await agent.call('fill')];
  expect([first[0], first[5]]).toEqual([0, 0]);
  expect(first).not.toEqual(second);
  expect((await agent.try('tooMany')).fault.message).toContain('65536');
});

test.each([
  ['"a", 1, null, undefined, 2n, { b: [1] }', 'a 1 null undefined 2 {"b":[1]}'],
  ['"%s is %d%% of %o", "it", 50, [1], "more"', 'it is 50% of [1] more'],
  ['"100%s"', '100%s'],
  ['new Set([1]), new Map([[1, 2]])', '[1] [[1,2]]'],
  ['((a) => (a.a = a))({})', '[object Object]'],
  ['((a) => (a.a = a))(Object.create(null))', '[object Object]'],
  ['new RangeError("far")', expect.stringMatching(/^RangeError: far\n.*bundle\.js/)],
])('console.warn(%s) logs one line', async (args, line) => {
  const agent = await bareAgent(`log() { console.warn(${args}) }`);
  expect((await agent.try('log')).calls).toMatchObject([{ name: 'log', args: ['warn', line] }]);
});

test('timeouts pass their arguments, intervals repeat, and both can be cleared', async () => {
  const agent = await bareAgent(
    `arm(ctx) {
      const seen = (ctx.state = []);
      setTimeout((a, b) => seen.push(a + b), 10, 1, 2);
      clearTimeout(setTimeout(() => seen.push('cleared'), 20));
      const interval = setInterval(() => seen.push('tick') === 4 && clearInterval(interval), 30);
      clearTimeout(undefined);
      queueMicrotask(() => seen.push('first'));
    }`,
  );
  const { calls } = await agent.try('arm');
  const [once, cleared, , interval] = calls;
  expect(calls.map(({ name, args }) => [name, args[0]])).toEqual([
    ['sleep', 10],
    ['sleep', 20],
    ['wake', cleared.wait],
    ['sleep', 30],
  ]);
  const [, , tick] = await agent.play([once, cleared, interval].map(({ wait }) => ['resume', wait]));
  const [last] = await agent.play([['resume', tick.calls[0].wait]]);
  expect(agent.state).toEqual(['first', 3, 'tick', 'tick']);
  expect(last.calls.at(-1)).toMatchObject({ name: 'wake', args: [last.calls[0].wait, undefined] });
});

test.each(['console', 'TextEncoder', 'TextDecoder', 'setTimeout', 'queueMicrotask', 'crypto'])(
  '%s takes heap only in an agent that mentions it',
  async (name) => {
    const probe = 'has: (ctx, name) => Object.keys(globalThis).includes(name)';
    const [without, using] = [await bareAgent(probe), await bareAgent(probe, { preamble: name })];
    expect([await without.call('has', name), await using.call('has', name)]).toEqual([false, true]);
    expect(using.program.loadedBytes).toBeGreaterThan(without.program.loadedBytes);
  },
);

test.each([
  ["ctx['local' + 'Time']('UTC', 0).date", '1970-01-01'],
  ["Object.keys(ctx['i' + 'o'])", ['read', 'write', 'call', 'names', 'unit']],
  ["['sp' + 'ace', 'move' + 'To', 'rep' + 'ort', 'nothing'].map((name) => name in ctx)", [true, true, true, false]],
  ["new globalThis['Text' + 'Encoder']().encode('a')[0]", 97],
  ["eval('typeof set' + 'Timeout')", 'function'],
  ["Object.hasOwn(globalThis, 'cry' + 'pto')", true],
  ["(globalThis['con' + 'sole'] = 1, globalThis['con' + 'sole'])", 1],
  ["(1234.5)['toLocale' + 'String']('de')", '1.234,5'],
  ["'ä'['locale' + 'Compare']('z', 'sv')", 1],
  ["(ctx['sp' + 'ace'], Object.isExtensible(ctx))", false],
  ['[typeof nothing, ctx.nothing === undefined]', ['undefined', true]],
])('a name that the code only computes is there too: %s', async (expression, result) => {
  const agent = await bareAgent(`run: (ctx) => ${expression}, bad() { nothing }`, { staysAwake: false });
  // The failure has the turns before it played again.
  const outcomes = await agent.tryAll([['run'], ['run'], ['bad'], ['run']]);
  expect(outcomes.map(({ result, fault }) => fault?.message ?? result)).toEqual([
    result,
    result,
    "'nothing' is not defined",
    result,
  ]);
});

test('a name in a comment takes no heap', async () => {
  const [plain, commented] = [await bareAgent(''), await bareAgent('', { preamble: '/* console, ctx.space */' })];
  expect(commented.program.loadedBytes).toBe(plain.program.loadedBytes);
});

test("a feature's member of ctx is there only on a node with that feature", async () => {
  const guests = [
    {
      ctx: {
        names: ['beep'],
        create([, , call]) {
          return { beep: call.bind(undefined, 'beep') };
        },
      },
    },
  ];
  const actions = 'has: (ctx, name) => name in ctx, run(ctx) { ctx.beep(440) }';
  const [custom, usual] = [await bareAgent(actions, { guests }), await bareAgent(actions)];
  expect([await usual.call('has', 'beep'), await custom.call('has', 'space')]).toEqual([false, false]);
  expect((await custom.try('run')).calls).toMatchObject([{ name: 'beep', args: [440, undefined] }]);
});

test('with too little memory to install a global, the turn fails and a later one installs it', async () => {
  const agent = await bareAgent(
    `use(ctx, size) { const ballast = new Uint8Array(size); return typeof globalThis['Text' + 'Decoder'] + ballast[0] }`,
  );
  const outcomes = [];
  for (let size = 128 * KiB - agent.program.loadedBytes; !outcomes.at(-1)?.result; size -= 64)
    outcomes.push(await agent.try('use', size));
  expect(new Set(outcomes.map(({ result, fault }) => result ?? fault.code))).toEqual(
    new Set(['out-of-memory', 'function0']),
  );
});

test.each([
  [
    "Object.freeze(globalThis); Object.freeze(ctx); return [typeof get('con', 'sole'), typeof ctx['i' + 'o']]",
    ['object', 'object'],
  ],
  [
    "Object.assign = () => { throw new Error('mine') }; try { ctx['i' + 'o'] } catch (error) { return error.message }",
    'mine',
  ],
  ["Object.assign = () => ({}); return typeof ctx['i' + 'o']", 'undefined'],
  ["get('con', 'sole'); delete globalThis['con' + 'sole']; return typeof get('con', 'sole')", 'object'],
  [
    "return [ctx[Symbol()], ctx[7], ctx[''], Object.create(ctx)['he' + 're']].map((part) => typeof part).join()",
    'undefined,undefined,undefined,function',
  ],
  ['try { ctx.typo = 1 } catch (error) { return error.name }', 'TypeError'],
  [
    "try { 'a'.localeCompare({ toString() { throw new Error('mine') } }, 'de') } catch (error) { return error.message }",
    'mine',
  ],
  ["return 'b'.localeCompare({ toString: () => (1).toLocaleString('de') }, 'de')", 1],
])('add-ons and locale methods hold up in an agent that changes its own built-ins: %s', async (body, result) => {
  const agent = await bareAgent(`run(ctx) { ${body} }`, { preamble: 'const get = (a, b) => globalThis[a + b]' });
  expect(await agent.call('run')).toEqual(result);
});

test.each([
  ['for (;;) ctx.nothing', 'timeout'],
  ["for (;;) { delete globalThis['con' + 'sole']; globalThis['con' + 'sole'] }", 'timeout'],
  ["const loop = { toString: () => 'a'.localeCompare(loop, 'de') }; String(loop)", 'stack-overflow'],
  ['const loop = []; loop.push(loop); loop.toLocaleString()', 'stack-overflow'],
  ["for (const all = [];;) all.push((all.length).toLocaleString('de'))", 'out-of-memory'],
])('limits hold through add-ons and locale methods: %s', async (body, code) => {
  const agent = await bareAgent(`run(ctx) { ${body} }, ping: () => 1`, { memory, budget: 50 });
  const outcomes = await agent.tryAll([['run'], ['ping']]);
  expect(outcomes.map(({ result, fault }) => result ?? fault.code)).toEqual([code, 1]);
});

test.each(['list[0] = 7', 'list[1] = 7', 'list[6] = 7', 'list.length = 0', 'Object.freeze(list)'])(
  'an agent that captures what an add-on is given cannot change what the engine reads: %s',
  async (change) => {
    const agent = await bareAgent(`
      capture(ctx) {
        const { values } = Array.prototype;
        let list;
        Array.prototype[Symbol.iterator] = function () { list ??= this; return values.call(this) };
        globalThis['con' + 'sole'];
        ${change};
      },
      count: (ctx) => (ctx.state.count = 1234).toLocaleString('de')`);
    await agent.call('capture');
    expect([await agent.call('count'), agent.state]).toEqual(['1.234', { count: 1234 }]);
  },
);

test('an add-on is undone with the turn that installed it, and otherwise outlasts sleep', async () => {
  const agent = await bareAgent(
    `mark(ctx, fails) { ctx['i' + 'o'].mark = 1; if (fails) throw 1 },
     look: (ctx) => Object.keys(ctx).includes('i' + 'o') && ctx['i' + 'o'].mark`,
    { staysAwake: false },
  );
  await agent.try('mark', true);
  expect(await agent.call('look')).toBe(false);
  await agent.call('mark', false);
  expect(agent.snapshot.isAsleep).toBe(true);
  expect(await agent.call('look')).toBe(1);
});

test('an add-on leaves alone a name of its own that the agent has defined', async () => {
  const preamble = "Object.defineProperty(globalThis, 'setTimeout', { value: 'mine' })";
  const agent = await bareAgent('run: () => [setTimeout, typeof clearTimeout]', { preamble });
  expect(await agent.call('run')).toEqual(['mine', 'function']);
});
