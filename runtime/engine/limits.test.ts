import { describe, expect, test } from 'vitest';
import { BareAgent, bareAgent, sharedEngine } from '../../test/support/bare-agent.ts';
import { KiB, MiB } from '../base/units.ts';

const COUNT = 'count(ctx) { return ctx.state.n = (ctx.state.n ?? 0) + 1 }';

/** The fault of a turn that changes state and then runs `code`, once the turns around it are seen to be unharmed. */
async function faultOf(code, options) {
  const agent = await bareAgent(`${COUNT}, bad(ctx) { ctx.state.n = 100; ${code} }`, options);
  const outcomes = await agent.tryAll([['count'], ['count'], ['bad'], ['count']]);
  expect(outcomes.map(({ result }) => result)).toEqual([1, 2, undefined, 3]);
  return outcomes[2].fault;
}

describe('memory', () => {
  test.each([
    ['mid-sized strings', 'for (const all = [];;) all.push("x".repeat(2000) + all.length)'],
    ['buffers', 'for (const all = [];;) all.push(new Uint8Array(4000))'],
    ['small objects', 'for (let list;;) list = { list }'],
    ['one huge buffer', 'new ArrayBuffer(2 ** 30)'],
    ['a buffer that would wrap the address space', 'new ArrayBuffer(2 ** 31 - 1)'],
    ['a string that doubles', 'for (let text = "x";;) text += text'],
  ])('%s end in out-of-memory', async (_, code) => {
    expect((await faultOf(code)).code).toBe('out-of-memory');
  });

  test.each([128 * KiB, MiB])('an agent gets the room that is left of %i bytes, and no more', async (memory) => {
    const fill =
      'fill() { let n = 0; try { for (const all = [];; n++) all.push(new ArrayBuffer(4096)) } catch {} return n }';
    const agent = await bareAgent(fill, { memory });
    const room = memory - agent.program.loadedBytes;
    const taken = (await agent.call('fill')) * 4096;
    expect(taken).toBeLessThan(room);
    expect(taken).toBeGreaterThan(room * 0.8);
    expect(room).toBeGreaterThan(40 * KiB);
  });

  test.each([
    ['small cycles', 'const a = {}; a.a = a'],
    ['cycles that hold 2 KB', 'const a = { data: new Uint8Array(2048) }; a.a = a'],
    ['cycles that hold over a third of the room', 'const a = { data: new Uint8Array(20000) }; a.a = a'],
    ['many cycles at once', 'for (let n = 0; n < 2000; n++) { const a = {}; a.a = a }'],
  ])('%s on every turn never fill the heap', async (name, code) => {
    const turns = name === 'many cycles at once' ? 20 : 1500;
    for (const staysAwake of [true, false]) {
      const agent = await bareAgent(`async litter() { ${code}; await 0; return 1 }`, { staysAwake });
      const outcomes = await agent.tryAll(Array(turns).fill(['litter']));
      expect(outcomes.filter(({ result }) => result !== 1)).toEqual([]);
    }
  });

  test('a full heap refuses a large message, and takes it once there is room', async () => {
    const agent = await bareAgent(
      `fill() { try { for (;;) kept.push(new ArrayBuffer(1024)) } catch { kept.length -= 3 } },
       empty() { kept.length = 0 }, size: (ctx, text) => text.length`,
      { preamble: 'const kept = []' },
    );
    await agent.call('fill');
    expect((await agent.try('size', 'x'.repeat(20_000))).fault.code).toBe('out-of-memory');
    await agent.call('empty');
    expect(await agent.call('size', 'x'.repeat(20_000))).toBe(20_000);
  });

  test("however little room is left, a syscall's answer arrives whole or the turn fails", async () => {
    const agent = await bareAgent(
      `squeeze(ctx, spare) {
        const encoder = new TextEncoder();
        // QuickJS makes a built-in at its first use, and loses it if there is no room just then.
        ''.toWellFormed();
        let reserve = new ArrayBuffer(spare), list, answer = 'thrown';
        try { for (;;) list = [list] } catch {}
        reserve = null;
        try { answer = encoder.encode('a') } catch (error) { answer = String(error) }
        list = null;
        return typeof answer == 'string' ? answer : answer?.length ?? 'lost';
      }`,
    );
    const outcomes = await agent.tryAll(Array.from({ length: 120 }, (_, step) => ['squeeze', step * 16]));
    const seen = new Set(outcomes.map(({ result, fault }) => result ?? fault.code));
    expect(seen).toContain(1);
    expect(seen).not.toContain('lost');
  });

  test('a built-in that is first used on a full heap is still there afterwards', async () => {
    const agent = await bareAgent(
      `squeeze() { let list; try { for (;;) list = [list] } catch {} try { 'a'.padEnd } catch {} list = null },
       use: () => 'a'.padEnd(2)`,
    );
    expect((await agent.try('squeeze')).fault.code).toBe('out-of-memory');
    expect(await agent.call('use')).toBe('a ');
  });

  test('an error whose text is a vast rope is cut short without being built', async () => {
    const code = 'let s = "x".repeat(9000); while (s.length < 5e8) s += s; const e = Error(); e.message = s; throw e';
    expect(await faultOf(code, { budget: 50 })).toMatchObject({ code: 'handler-error', message: 'x'.repeat(2000) });
  });

  test('code that does not fit is refused with a size that would do', async () => {
    const preamble = 'const table = new Uint8Array(100000)';
    const refusal = await bareAgent('', { preamble }).catch((error) => error);
    expect(refusal.code).toBe('out-of-memory');
    const memory = Number(/"(\d+)KiB"/.exec(refusal.message)[1]) * KiB;
    expect(await (await bareAgent(COUNT, { preamble, memory })).call('count')).toBe(1);
  });
});

describe('time', () => {
  test.each([
    ['a loop', 'for (;;);'],
    ['a loop that catches', 'for (;;) try { for (;;); } catch {}'],
    ['a regular expression', '/(a+)+$/.test("a".repeat(60) + "b")'],
    ['a promise chain', 'const again = () => { Promise.resolve().then(again) }; again()'],
    ['a built-in that never polls', 'Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)'],
    ['a sparse array', 'const sparse = []; sparse.length = 2 ** 32 - 1; sparse.includes(1)'],
  ])('%s ends in a timeout', async (_, code) => {
    expect((await faultOf(code, { budget: 30 })).code).toBe('timeout');
  });

  test.each(['for (;;);', 'Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)'])(
    '%s at the top level fails the load',
    async (preamble) => {
      await expect(bareAgent('', { preamble })).rejects.toMatchObject({ code: 'timeout' });
    },
  );

  test('neighbours in the batch keep their turns when a hang drops the instance', async () => {
    const hang = 'hang() { Array.prototype.indexOf.call({ length: 2 ** 53 }, 1) }';
    const before = await bareAgent(`${COUNT}, ${hang}`, { budget: 30 });
    const [culprit, after] = [0, 1].map(() => new BareAgent(sharedEngine, before.program, { budget: 30 }));
    await after.call('count');
    const slice = (agent, action) => agent.slice([['action', 1, action, { content: {} }]]);
    const [first] = await sharedEngine.run([slice(before, 'count'), slice(culprit, 'hang'), slice(after, 'count')]);
    before.snapshot = first.snapshot;
    expect([first.done[0].result, await before.call('count'), await after.call('count')]).toEqual([1, 2, 2]);
  });
});

describe('stack', () => {
  test.each([
    ['recursion', 'const down = () => 1 + down(); down()'],
    ['recursion through a built-in', 'const down = () => [0].map(down); down()'],
    ['nesting in eval', 'eval("(".repeat(100000))'],
    ['nesting in JSON', 'JSON.parse("[".repeat(100000))'],
    ['nesting in a regular expression', 'RegExp("(?:".repeat(100000))'],
  ])('%s ends in stack-overflow', async (_, code) => {
    expect((await faultOf(code, { memory: 8 * MiB })).code).toBe('stack-overflow');
  });

  test('recursion ends in stack-overflow in a heap too small for its trace', async () => {
    expect((await faultOf('const down = () => 1 + down(); down()')).code).toBe('stack-overflow');
  });
});

describe('a failed turn', () => {
  test.each([
    ['throw new TypeError("no")', 'no'],
    ['throw "text"', 'text'],
    ['throw { reason: 1 }', '{"reason":1}'],
    ['throw { message: "Timed out", code: 7 }', 'Timed out'],
    ['throw null', 'null'],
    ['throw 7', '7'],
  ])('%s is reported and undone', async (code, message) => {
    expect(await faultOf(code)).toMatchObject({ code: 'handler-error', message });
  });

  test('is undone in module variables too, wherever it falls in a run of turns', async () => {
    const agent = await bareAgent('add(ctx, n) { sum += n; if (n % 7 === 0 || n % 11 === 0) throw n; return sum }', {
      preamble: 'let sum = 0',
    });
    const numbers = Array.from({ length: 300 }, (_, n) => n);
    let sum = 0;
    const expected = numbers.map((n) => {
      if (n % 7 === 0 || n % 11 === 0) return String(n);
      sum += n;
      return sum;
    });
    const outcomes = await agent.tryAll(numbers.map((n) => ['add', n]));
    expect(outcomes.map(({ result, fault }) => result ?? fault.message)).toEqual(expected);
  });

  test.each(['throw 1', 'Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)', 'eval("(".repeat(100000))'])(
    'by %s leaves the heap with the very times and random numbers that earlier turns reported',
    async (code) => {
      const agent = await bareAgent(
        `few: () => draw(Math.random(), Date.now(), setTimeout(() => {})),
         many: () => draw(Array.from({ length: 100 }, () => setTimeout(() => {})).at(-1)),
         bytes: () => draw(crypto.getRandomValues(new Uint8Array(8))),
         bad() { draw(0); ${code} }, all: () => drawn`,
        { preamble: 'const drawn = [], draw = (...all) => (drawn.push(all), all)', memory: MiB, budget: 30 },
      );
      const actions = ['few', 'few', 'bad', 'few', 'many', 'few', 'bad', 'bytes', 'few', 'bad'];
      const results = (await agent.tryAll(actions.map((action) => [action]))).flatMap(({ result }) =>
        result ? [result] : [],
      );
      expect(results).toHaveLength(7);
      expect(await agent.call('all')).toEqual(results);
    },
  );

  test('is the one that spoilt the state, even if the next would mend it', async () => {
    const agent = await bareAgent(`${COUNT}, spoil(ctx) { ctx.state.f = NaN }, mend(ctx) { ctx.state.f = 0 }`);
    const outcomes = await agent.tryAll([['count'], ['spoil'], ['mend']]);
    expect(outcomes.map(({ fault }) => fault?.code)).toEqual([undefined, 'handler-error', undefined]);
    expect(agent.state).toEqual({ n: 1, f: 0 });
  });
});
