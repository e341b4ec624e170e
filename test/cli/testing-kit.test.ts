import { expect, test } from 'vitest';
import { testAgent } from '../../cli/testing/index.ts';
import { writeAgent } from '../support/command.ts';

test('a call lets virtual time pass, carries bytes, and rejects with the code of a failure', async () => {
  const actions = `actions: { echo: (ctx, args) => args, spin() { for (;;); },
    nap: () => new Promise((done) => setTimeout(() => done(Date.now()), 600_000)) }`;
  const agent = await testAgent(writeAgent(actions, { turn: '30ms' }), { now: new Date(1000) });
  expect(await agent.call('nap')).toBe(601_000);
  expect(await agent.call('echo', { bytes: Uint8Array.of(1, 2) })).toEqual({ bytes: Uint8Array.of(1, 2) });
  for (const odd of [new Map(), Number.NaN])
    await expect(agent.call('echo', { odd })).rejects.toThrow('args.odd is not');
  await expect(agent.call('spin')).rejects.toMatchObject({ name: 'ActionError', code: 'timeout' });
  await expect(agent.call('nope')).rejects.toMatchObject({ code: 'not-understood' });
});

test('a test can play the peer that an action asks', async () => {
  const agent = await testAgent(
    writeAgent("actions: { ask: (ctx) => ctx.request('peer@far', 'ping') }", { grants: ['send:*'] }),
  );
  const [asked] = await agent.send({ performative: 'request', content: { action: 'ask' } });
  const reply = { performative: 'inform', sender: 'peer@far', inReplyTo: asked.replyWith, content: 'pong' };
  expect(await agent.send(reply)).toMatchObject([{ receivers: ['ops@gateway'], content: 'pong' }]);
});

test('an upgrade that fails leaves the old version running, and its log shows its own lines', async () => {
  const counter = 'state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count }';
  const agent = await testAgent(writeAgent(counter));
  await agent.call('add');
  const broken = writeAgent("\n\n\nstart() { throw new Error('no'); }", { version: '2.0.0' });
  await expect(agent.upgrade(broken)).rejects.toThrow('did not start');
  expect(agent.logs).toEqual([expect.stringContaining('agent.ts:6:')]);
  await agent.restart();
  await agent.upgrade(writeAgent(`${counter}, upgrade: (old) => ({ count: old.count * 10 })`, { version: '3.0.0' }));
  expect(await agent.call('add')).toBe(11);
});
