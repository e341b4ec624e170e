import { expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { OperatedFleet, release } from '../support/operated-fleet.ts';

test('an answer that no link would carry is refused with its size', async () => {
  const fleet = await OperatedFleet.of({ palm: '' }, { profile: PALM });
  await fleet.deploy(release('1.0.0'), 'palm');
  // Only release 0.1.0 let a state grow so far.
  fleet.device('palm').node.host.state = async () => ({ state: 'x'.repeat(2 * PALM.state) });
  await expect(fleet.get('nodes/:node/agents/:name/state', { node: 'palm', name: 'probe' })).rejects.toThrow(
    'the answer is 128',
  );
});
