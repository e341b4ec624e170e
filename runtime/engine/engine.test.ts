import { expect, test, vi } from 'vitest';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { enginePlatform } from '../nodejs/engine-platform.ts';
import { MiB } from '../units.ts';
import { Engine } from './engine.ts';
import { Tape } from './tape.ts';

const COUNT = 'count(ctx) { return ctx.state.n = (ctx.state.n ?? 0) + 1 }';

test('a turn that the machine was too busy to run is tried again, with a longer watchdog', async () => {
  const real = enginePlatform();
  const timeouts = [];
  let stalls = 0;
  const watchdog = (milliseconds, work) => {
    timeouts.push(milliseconds);
    // The real watchdog cuts the turn short, but by the clock of the processor it has had no time.
    return real.watchdog(stalls-- > 0 ? 5 : 60_000, work);
  };
  const engine = new Engine({ ...real, watchdog, cpuTime: () => 0 });
  const agent = await bareAgent('wait(ctx) { ctx.state.n = (ctx.state.n ?? 0) + 1; while (!Date.now()); }', {
    engine,
    budget: 40,
  });
  const slice = agent.slice.bind(agent);
  agent.slice = (events) => {
    const { next, ...rest } = slice(events);
    return { ...rest, next: (done) => next(done) && { ...next(done), now: () => Number(stalls < 0) } };
  };
  timeouts.length = 0;
  stalls = 2;
  await agent.call('wait');
  expect(agent.state).toEqual({ n: 1 });
  expect(timeouts).toEqual([100, 200, 400]);
});

test('if a good turn traps when it is played again, that turn fails and the agent goes on', async () => {
  const agent = await bareAgent(`${COUNT}, bad() { throw 1 }`, { memory: MiB });
  await agent.call('count');
  // A clock that stands still keeps both turns in one slice.
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  const player = vi.spyOn(Tape.prototype, 'player').mockImplementationOnce(() => {
    throw new RangeError('Maximum call stack size exceeded');
  });
  const outcomes = await agent.tryAll([['count'], ['bad'], ['count']]);
  for (const spy of [clock, player]) spy.mockRestore();
  expect(outcomes.map(({ result, fault }) => result ?? fault.code)).toEqual(['stack-overflow', 'handler-error', 2]);
});

test.each(['new Uint8Array(size)', 'new ArrayBuffer(size)', 'Array(size).fill(0)'])(
  'running out of memory in %s never costs the instance, however little is left for the error',
  async (allocation) => {
    const real = enginePlatform();
    const watchdog = vi.fn(real.watchdog);
    const agent = await bareAgent(`fill(ctx, size) { for (const all = [];;) all.push(${allocation}) }`, {
      engine: new Engine({ ...real, watchdog }),
    });
    const outcomes = await agent.tryAll(Array.from({ length: 150 }, (_, step) => ['fill', step * 8]));
    expect(new Set(outcomes.map(({ fault }) => fault.code))).toEqual(new Set(['out-of-memory']));
    expect(watchdog.mock.results.filter(({ type }) => type === 'throw')).toEqual([]);
  },
);
