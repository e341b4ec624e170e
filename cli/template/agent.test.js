import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testAgent } from 'midge-agents/testing';

const folder = new URL('.', import.meta.url);

test('the count outlives a restart', async () => {
  const agent = await testAgent(folder);
  await agent.call('add', { amount: 2 });
  await agent.restart();
  assert.deepEqual(await agent.call('add'), { count: 3 });
});

test('a bad amount changes nothing', async () => {
  const agent = await testAgent(folder);
  await assert.rejects(agent.call('add', { amount: 'two' }), /must be a number/);
  assert.deepEqual(await agent.state(), { count: 0 });
});
