import { expect, test, vi } from 'vitest';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { MiB } from '../base/units.ts';
import { Instance } from './instance.ts';
import { Recording } from './recording.ts';

const COUNT = 'count(ctx) { return ctx.state.n = (ctx.state.n ?? 0) + 1 }';

test('if a good turn traps when it is played again, that turn fails and the agent goes on', async () => {
  const agent = await bareAgent(`${COUNT}, bad() { throw 1 }`, { memory: MiB });
  await agent.call('count');
  const player = vi.spyOn(Recording.prototype, 'player').mockImplementationOnce(() => {
    throw new RangeError('Maximum call stack size exceeded');
  });
  const outcomes = await agent.tryAll([['count'], ['bad'], ['count']]);
  player.mockRestore();
  expect(outcomes.map(({ result, fault }) => result ?? fault.code)).toEqual(['stack-overflow', 'handler-error', 2]);
});

test.each(['new Uint8Array(size)', 'new ArrayBuffer(size)', 'Array(size).fill(0)'])(
  'running out of memory in %s never costs the instance, however little is left for the error',
  async (allocation) => {
    const agent = await bareAgent(`fill(ctx, size) { for (const all = [];;) all.push(${allocation}) }`);
    const create = vi.spyOn(Instance, 'create');
    const outcomes = await agent.tryAll(Array.from({ length: 150 }, (_, step) => ['fill', step * 8]));
    expect(new Set(outcomes.map(({ fault }) => fault.code))).toEqual(new Set(['out-of-memory']));
    expect(create).not.toHaveBeenCalled();
  },
);
