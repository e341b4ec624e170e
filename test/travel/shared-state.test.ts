import { expect, test } from 'vitest';
import { scoutingFleet } from '../support/travelling.ts';

test('one object at two places in state is still one after a move, and in a copy', async () => {
  const { call, run, places } = await scoutingFleet();
  const BUMP = 'ctx.state.current.tries++, ctx.state.jobs[0].tries';
  await run('ctx.state.jobs = [(ctx.state.current = { tries: 0 })]');
  await call('go', { to: 'b' });
  expect([places(), await run(BUMP)]).toEqual([['b'], 1]);
  expect(await run(BUMP, await run('ctx.clone("a")'))).toBe(2);
});
