import { expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { OperatedFleet, release } from '../support/operated-fleet.ts';

test('a state of small objects stops at its limit, and an operator can still fetch it', async () => {
  const grow = `state: { rows: [] }, actions: {
    grow(ctx) { for (let n = 0; n < 10; n++) ctx.state.rows.push([n + 0.1, n + 0.2, n + 0.3, n + 0.4, n + 0.6, n + 0.7]);
      return ctx.state.rows.length } }`;
  const fleet = await OperatedFleet.of({ a: '' }, { profile: PALM });
  await fleet.deploy(release('1.0.0', grow), 'a', { probation: 0 });
  let answer = 0;
  while (typeof answer === 'number') answer = await fleet.gateway.call('probe@a', 'grow');
  expect(answer).toMatchObject({ code: 'too-large' });
  const { result } = await fleet.get('nodes/:node/agents/:name/state', { node: 'a', name: 'probe' });
  // Each row is 55 bytes of CBOR.
  expect(result.state.rows).toHaveLength(10 * Math.floor(PALM.state / 550));
});
