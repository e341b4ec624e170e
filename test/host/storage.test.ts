import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { PI } from '../../runtime/base/profiles.ts';
import { counter, HOUR, HostRig, OPS } from '../support/host-rig.ts';

test('killed at any point: all that was acknowledged is there, once and in order', async () => {
  const bundle = counter('', 'on: { inform(ctx, { content }) { (ctx.state.seen ??= []).push(content); } }');
  const life = fc.record({ messages: fc.nat(5), steps: fc.nat(4), stopsFirst: fc.boolean() });
  const property = fc.asyncProperty(fc.array(life, { minLength: 1, maxLength: 4 }), async (lives) => {
    const rig = await HostRig.with(bundle);
    const acknowledged = [];
    let number = 0;
    for (const { messages, steps, stopsFirst } of lives) {
      await rig.do(stopsFirst ? rig.host.stop('probe') : rig.host.start('probe'));
      for (let left = messages; left > 0; left--) {
        const content = ++number;
        rig.deliver({ performative: 'inform', content });
        rig.journal.afterCommit(() => acknowledged.push(content));
      }
      let taken = 0;
      await rig.clock.advance(0, () => taken++ >= steps);
      await rig.powerOn();
    }
    await rig.do(rig.host.start('probe'));
    expect((await rig.state()).seen ?? []).toEqual(acknowledged);
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

test('the store fails commits: nothing unsaved is seen, new work is refused, and it recovers by itself', async () => {
  const pump = "pump(ctx) { ctx.io.write('pump', true); return ++ctx.state.count; }";
  const rig = await HostRig.with(counter(pump, '', { grants: ['io:write:pump'] }));
  rig.store.isFull = true;
  const first = rig.ask('pump');
  await rig.advance(10_000);
  const second = rig.ask('add');
  await expect(rig.do(rig.host.stop('probe'))).rejects.toMatchObject({ code: 'storage' });
  expect([rig.sent, rig.writes, rig.troubles]).toEqual([[], [], ['storage']]);
  rig.store.isFull = false;
  expect([await rig.answer(first), await rig.answer(second)]).toEqual([1, 2]);
  expect([rig.writes.length, rig.troubles]).toEqual([1, ['storage', undefined]]);
  await rig.powerOn();
  expect(await rig.state()).toEqual({ count: 2 });
});

test('the outbox is at its quota: the turn is refused visibly, and works again once it drains', async () => {
  const file = `file(ctx) { ctx.send({ performative: 'inform', receivers: ['${OPS}'] }); return ++ctx.state.count; }`;
  const rig = await HostRig.with(counter(file));
  rig.backlog = PI.outbox;
  expect(await rig.call('file')).toMatchObject({ code: 'quota', message: expect.stringContaining('outbox is full') });
  rig.backlog = 0;
  expect(await rig.call('file')).toBe(1);
});

test('idle for an hour, with ticks that change nothing: no disk writes', async () => {
  const parts = `start(ctx) { ctx.every('hold', 5000); },
    timers: { hold(ctx) { ctx.state.count = 0; ctx.io.write('heater', false); console.log('tick'); } }`;
  const rig = await HostRig.with(counter('', parts, { grants: ['io:write:heater'] }));
  const before = rig.store.commits;
  await rig.advance(HOUR);
  expect([rig.writes.length, rig.store.commits - before]).toEqual([720, 0]);
});

test('a question that changes nothing, from somebody known, writes nothing', async () => {
  const rig = await HostRig.with(counter('get: (ctx) => ctx.state.count'));
  await rig.call('add');
  const before = rig.store.commits;
  expect([await rig.call('get'), rig.store.commits - before]).toEqual([1, 0]);
});

test('one more conversation with a stranger writes one small row, and the latest outlast a restart', async () => {
  const open = `open(ctx, threads) {
    for (const replyWith of threads) ctx.send({ performative: 'request', receivers: ['peer@far'], replyWith });
  }`;
  const rig = await HostRig.with(counter(open, 'on: { inform(ctx) { ctx.state.count++; } }', { grants: ['send:*'] }));
  for (const round of ['a', 'b', 'c'])
    await rig.call(
      'open',
      Array.from({ length: 500 }, (_, n) => round + n),
    );
  await rig.restart();
  const commit = vi.spyOn(rig.store, 'commit');
  await rig.call('open', ['last']);
  const written = commit.mock.calls.flatMap(([, , writes]) => writes).map(([, value]) => value?.length);
  expect(written).toEqual(['peer@far last'.length, undefined]);

  await rig.restart();
  for (const inReplyTo of ['a0', 'b0', 'last']) rig.deliver({ performative: 'inform', sender: 'peer@far', inReplyTo });
  await rig.advance(0);
  expect(await rig.state()).toEqual({ count: 2 });
  await rig.do(rig.host.remove('probe'));
  expect((await rig.keys()).filter((key) => /^(writers|awaited)/.test(key))).toEqual([]);
});
