import { expect, test, vi } from 'vitest';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { MiB } from '../base/units.ts';
import { createEngine } from '../platform/node/engine-platform.ts';

const HANG = 'Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)';
const WIDE = 'const wide = {}; for (let n = 0; n < 2e4; n++) wide["k" + n] = undefined';
const SUM = 'sum(ctx, count) { let sum = 0; for (let n = 0; n < count; n++) sum ^= n; return sum }';

async function timeOf(agent, action, args) {
  const [result] = await agent.engine.run([agent.slice([['action', 1, action, { content: { args } }]])]);
  agent.snapshot = result.snapshot;
  return result.milliseconds;
}

test.each([
  ['a loop', 'for (;;);'],
  ['a built-in that never polls', HANG],
  ['a built-in inside a catch', `for (;;) try { ${HANG} } catch {}`],
  ['a sparse array', 'const sparse = []; sparse.length = 2 ** 32 - 1; sparse.includes(1)'],
  ['a search in text', '"a".repeat(2e6).indexOf("a".repeat(1e6) + "b")'],
  ['bulk copies', 'for (const bytes = new Uint8Array(6e6); ; ) bytes.copyWithin(1, 0)'],
  ['recursion without a loop', 'let a = []; for (let n = 0; n < 60; n++) a = [a, a]; a.flat(Infinity)'],
  ['calls to the host', 'for (const text = "x".repeat(1e6); ; ) new TextEncoder().encode(text)'],
  ['readings of hidden properties', `${WIDE}; for (;;) ctx.send(wide)`],
  ['readings of shared parts', 'let a = []; for (let n = 0; n < 18; n++) a = [a, a]; for (;;) ctx.send(a)'],
])('the meter ends %s in a timeout, and that turn alone is undone', async (_, code) => {
  const actions = `count: (ctx) => ctx.state.n = (ctx.state.n ?? 0) + 1, bad(ctx) { ctx.state.n = 100; ${code} }`;
  const agent = await bareAgent(actions, { budget: 30, memory: 8 * MiB });
  const outcomes = await agent.tryAll([['count'], ['count'], ['bad'], ['count']]);
  expect(outcomes.map(({ result, fault }) => result ?? fault.code)).toEqual([1, 2, 'timeout', 3]);
});

test('the same work takes exactly the same time, in another engine and with no clock to read', async () => {
  const agents = [await bareAgent(SUM), await bareAgent(SUM, { engine: createEngine() })];
  const clocks = [vi.spyOn(performance, 'now'), vi.spyOn(process, 'cpuUsage'), vi.spyOn(process, 'hrtime')];
  const [first, second] = [await timeOf(agents[0], 'sum', 1e5), await timeOf(agents[1], 'sum', 1e5)];
  const readings = clocks.flatMap((clock) => clock.mock.calls);
  vi.restoreAllMocks();
  expect(second).toBe(first);
  expect(readings).toEqual([]);
  expect((await timeOf(agents[0], 'sum', 2e5)) / first).toBeCloseTo(2, 1);
});

test('a turn fails exactly when its work passes its budget', async () => {
  const milliseconds = await timeOf(await bareAgent(SUM), 'sum', 1e5);
  const [roomy, tight] = await Promise.all(
    [1.01, 0.99].map(async (share) => (await bareAgent(SUM, { budget: milliseconds * share })).try('sum', 1e5)),
  );
  expect([roomy.result, tight.fault.code]).toEqual([0, 'timeout']);
});

test('a turn is not charged for the time that the machine spends on other things', async () => {
  const agent = await bareAgent('now: () => Date.now()', { budget: 1 });
  const slice = agent.slice([['action', 1, 'now', { content: {} }]]);
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100).length;
  const next = (done) => slice.next(done) && { ...slice.next(done), now: stall };
  const [result] = await agent.engine.run([{ ...slice, next }]);
  expect([result.done.length, result.failed]).toEqual([1, undefined]);
});

test('a slow machine runs fewer turns in a batch', async () => {
  const agent = await bareAgent(SUM);
  const events = Array(20).fill(['action', 1, 'sum', { content: { args: 1 } }]);
  const turnsAt = async (pace) => {
    let time = 0;
    const [result] = await agent.engine.run([agent.slice(events)], { monotonic: () => (time += pace) });
    agent.snapshot = result.snapshot;
    return result.done.length;
  };
  expect([await turnsAt(0), await turnsAt(2)]).toEqual([20, 3]);
});

test('a large state does not count against a small budget', async () => {
  const agent = await bareAgent('fill(ctx) { ctx.state = numbers }', {
    preamble: 'const numbers = Array(3e5).fill(1)',
    memory: 8 * MiB,
    budget: 1,
  });
  await agent.call('fill');
  expect(agent.state).toHaveLength(3e5);
});
