import { expect, test } from 'vitest';
import { scoutingFleet } from '../support/travelling.ts';

test('a late answer about an agent that is away does not name its host to a token that may not see that', async () => {
  const { fleet, call } = await scoutingFleet();
  const token = fleet.gateway.up.tokens.create('north', ['read'], { site: 'north' });
  await call('go', { to: 'c' });
  await fleet.post('nodes/:node/agents/:name/stop', { node: 'a', name: 'scout', wait: 0 });
  await fleet.pass(1000);
  const sendersFor = async (token) => (await fleet.get('inbox', {}, token)).map(({ message }) => message.sender);
  expect([await sendersFor(), await sendersFor(token)]).toEqual([['node@c'], ['node@a']]);
});
