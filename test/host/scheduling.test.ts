import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { KiB, MiB } from '../../runtime/base/units.ts';
import { FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import { SpillFile } from '../../runtime/platform/node/spill-file.ts';
import { scratch } from '../support/command.ts';
import { counter, HostRig, OPS, START } from '../support/host-rig.ts';

const SPIN = 'spin() { for (;;); }';
const QUICK = { turn: '10ms' };
const order = (rig) => rig.sent.map(({ inReplyTo }) => inReplyTo);

describe('quotas', () => {
  test('state past its limit fails the turn', async () => {
    const rig = await HostRig.with(counter("grow(ctx) { ctx.state.text = 'x'.repeat(70000); }"), { profile: PALM });
    expect(await rig.call('grow')).toMatchObject({ code: 'too-large', message: expect.stringContaining('64 KiB') });
    expect(await rig.state()).toEqual({ count: 0 });
  });

  test.each([
    ['count', { count: 3, bytes: MiB }],
    ['bytes', { count: 100, bytes: 3.5 * KiB }],
  ])('a mailbox full by %s refuses new mail and keeps the old', async (_, mailbox) => {
    const rig = await HostRig.with(counter(), { profile: { mailbox } });
    const threads = [1, 2, 3, 4].map(() => rig.ask('add', { padding: 'x'.repeat(1000) }));
    await rig.advance(0);
    const answers = threads.map((thread) => rig.answers(thread)[0].content);
    expect(answers).toEqual([1, 2, 3, expect.objectContaining({ code: 'quota' })]);
    expect(await rig.call('add')).toBe(4);
  });

  test('a message too large for the profile is refused, coming or going', async () => {
    const rig = await HostRig.with(counter("big: () => 'x'.repeat(5000)"), { profile: PALM });
    expect(await rig.call('add', { text: 'x'.repeat(5000) })).toMatchObject({ code: 'too-large' });
    expect(await rig.call('big')).toMatchObject({ code: 'too-large' });
  });

  test('a node whose storage is used up refuses growth, and takes the message that frees it', async () => {
    const keep = "keep(ctx, { size }) { ctx.state.text = 'x'.repeat(size); return 'kept'; }";
    const rig = await HostRig.with(counter(keep), { profile: { storage: 10 * KiB } });
    expect(await rig.call('keep', { size: 9000 })).toBe('kept');
    expect(await rig.call('keep', { size: 12_000 })).toMatchObject({ code: 'too-large' });
    const large = counter(`pad: () => '${'x'.repeat(2000)}'`, '', { name: 'large' });
    await expect(rig.install(large)).rejects.toMatchObject({ code: 'quota' });
    expect(await rig.call('keep', { size: 0 })).toBe('kept');
    expect(await rig.install(large)).toMatchObject({ outcome: 'installed' });
  });

  test('an agent with a cpu share rests between turns, and its neighbour does not', async () => {
    const rig = await HostRig.with([counter('', '', { cpu: '1%' }), counter('', '', { name: 'other' })]);
    await rig.call('add');
    const [held, free] = [rig.ask('add'), rig.ask('add', {}, { to: 'other' })];
    await rig.advance(0);
    expect([rig.answers(held).length, rig.answers(free).length]).toEqual([0, 1]);
    expect(await rig.answer(held)).toBe(2);
  });
});

test('whether a backlog is held back for a quick agent does not depend on how busy the machine is', async () => {
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40).length;
  const drivers = new FakeDrivers(
    Object.defineProperty({}, 'level', { get: stall, enumerable: true }),
    () => undefined,
  );
  const reader = counter("read: (ctx) => ctx.io.read('level')", '', { grants: ['io:read:level'], turn: '5ms' });
  const rig = await HostRig.with(reader, { drivers, profile: { mailbox: { count: 4, bytes: MiB } } });
  for (const _ of [1, 2, 3]) expect(await rig.call('read')).toBeTypeOf('number');
  for (const _ of [1, 2, 3]) rig.ask('add');
  expect(rig.host.isCatchingUp('probe', 100)).toBe(true);
});

describe('order', () => {
  test('urgent mail goes first, bulk last, and each priority keeps its order', async () => {
    const rig = await HostRig.with(counter());
    const priorities = ['bulk', 'normal', 'urgent', 'bulk', 'normal', 'urgent'];
    const threads = priorities.map((priority) => rig.ask('add', {}, { priority }));
    await rig.advance(0);
    expect(order(rig)).toEqual([2, 5, 1, 4, 0, 3].map((index) => threads[index]));
  });

  test('an agent with urgent mail goes before those already waiting', async () => {
    const rig = await HostRig.with(['a', 'b', 'c'].map((name) => counter('', '', { name })));
    rig.ask('add', {}, { to: 'a' });
    rig.ask('add', {}, { to: 'b' });
    const urgent = rig.ask('add', {}, { to: 'c', priority: 'urgent' });
    await rig.advance(0);
    expect(order(rig)[0]).toBe(urgent);
  });

  test.each(['normal', 'urgent'])("a backlog of long %s turns does not hold up a neighbour's", async (priority) => {
    const rig = await HostRig.with([counter(SPIN, '', QUICK), counter('', '', { name: 'other' })]);
    for (let turn = 0; turn < 6; turn++) rig.ask('spin', {}, { priority });
    const thread = rig.ask('add', {}, { to: 'other' });
    await rig.answer(thread);
    expect(order(rig).indexOf(thread)).toBe(1);
  });

  test('ticks that are always due do not keep mail waiting', async () => {
    const timers = `start(ctx) { for (let i = 0; i < 20; i++) ctx.after('tick:' + i, 5); },
      timers: { tick() { throw new Error('again'); } }`;
    const rig = await HostRig.with(counter('', timers));
    // All twenty are due at one moment, with mail behind the first.
    await rig.clock.advance(5, () => rig.logs.length > 0);
    await rig.answer(rig.ask('add'));
    expect(rig.logs.length).toBeLessThan(10);
  });

  test('urgent mail does not keep a tick waiting', async () => {
    const actions = "arm: (ctx) => ctx.after('tick', 0), fail() { throw new Error('no'); }";
    const rig = await HostRig.with(counter(actions, "timers: { tick() { console.log('tick'); } }"));
    for (const action of ['arm', ...Array(20).fill('fail')]) rig.ask(action, {}, { priority: 'urgent' });
    await rig.advance(0);
    expect(rig.logs.indexOf('tick')).toBeOneOf([1, 2, 3]);
  });

  test('a message past its deadline is not run, and its sender is told', async () => {
    const rig = await HostRig.with(counter());
    await rig.do(rig.host.stop('probe'));
    const thread = rig.ask('add', {}, { replyBy: new Date(START + 1000).toISOString() });
    await rig.advance(1001);
    await rig.do(rig.host.start('probe'));
    expect(await rig.answer(thread)).toMatchObject({ code: 'expired' });
    expect(await rig.state()).toEqual({ count: 0 });
  });

  test.each([false, true])('a stopped agent returns each message at its deadline (restart: %s)', async (restarts) => {
    const rig = await HostRig.with(counter());
    await rig.do(rig.host.stop('probe'));
    const by = (milliseconds) => ({ replyBy: new Date(START + milliseconds).toISOString() });
    const [first, late, last, early] = [{}, by(9000), by(60_000), by(1000)].map((fields) => rig.ask('add', {}, fields));
    if (restarts) await rig.restart();
    await rig.advance(1001);
    expect(order(rig)).toEqual([early]);
    await rig.advance(8000);
    expect([order(rig), (await rig.answer(late)).code]).toEqual([[early, late], 'expired']);
    await rig.powerOn();
    await rig.do(rig.host.start('probe'));
    expect([await rig.answer(first), await rig.answer(last), rig.sent.length]).toEqual([1, 2, 4]);
  });

  test('mail that waits on a node that does not know the time is returned once it learns that it is late', async () => {
    const rig = await HostRig.with(counter(), { trustsOwnClock: false, now: 0 });
    await rig.do(rig.host.stop('probe'));
    const thread = rig.ask('add', {}, { replyBy: new Date(START).toISOString() });
    await rig.advance(5000);
    expect(rig.sent).toEqual([]);
    rig.time.learn(START + 1);
    expect(await rig.answer(thread)).toMatchObject({ code: 'expired' });
  });
});

describe('slowing', () => {
  async function slowed() {
    const rig = await HostRig.with(counter(`${SPIN}, fail() { throw new Error('no'); }`, '', QUICK));
    for (const action of ['spin', 'fail', 'fail', 'spin']) await rig.call(action);
    expect(rig.host.status('probe').slowed).toBe(false);
    await rig.call('spin');
    expect(rig.host.status('probe').slowed).toBe(true);
    return rig;
  }

  test('an agent that keeps breaking limits rests, still answers, and is pardoned after a minute', async () => {
    const rig = await slowed();
    const thread = rig.ask('add');
    await rig.advance(0);
    expect(rig.answers(thread)).toEqual([]);
    expect(await rig.answer(thread)).toBe(1);
    await rig.advance(60_000);
    expect(rig.host.status('probe').slowed).toBe(false);
  });

  test('a new version starts with a clean record', async () => {
    const rig = await slowed();
    expect(await rig.install(counter('', '', { version: '1.0.1' }))).toMatchObject({ slowed: false });
  });

  test('closing releases whoever waits for a resting agent', async () => {
    const rig = await slowed();
    const idle = rig.host.idle();
    await rig.host.close();
    await expect(idle).resolves.toBeUndefined();
  });
});

describe('sleep', () => {
  const remember = ['bump: () => ++seen', '', { memory: '128KiB' }, 'let seen = 0'];

  test('an idle agent sleeps and cannot tell; a pinned one stays awake', async () => {
    const rig = await HostRig.with(counter(...remember));
    await rig.install(counter(...remember), { name: 'pinned', pinned: true });
    const awake = async () => [(await rig.inspect()).awake, (await rig.inspect('pinned')).awake];
    await rig.call('bump');
    await rig.call('bump');
    expect(await awake()).toEqual([true, true]);
    await rig.advance(5000);
    expect(await awake()).toEqual([false, true]);
    expect(await rig.call('bump')).toBe(3);
  });

  test('a pinned agent is awake again after a swap that failed', async () => {
    const rig = await HostRig.with([]);
    await rig.install(counter('', 'stop() {}'), { pinned: true });
    await expect(rig.install(counter('', 'start() { throw 1; }', { version: '2.0.0' }))).rejects.toThrow(
      'did not start',
    );
    await rig.advance(0);
    expect(await rig.inspect()).toMatchObject({ awake: true, phase: 'started' });
  });

  test('pinning is refused if it would leave no heap for the others', async () => {
    const rig = await HostRig.with(counter(...remember), { profile: PALM });
    await rig.install(counter(...remember), { name: 'first', pinned: true });
    const second = rig.install(counter(...remember), { name: 'second', pinned: true });
    await expect(second).rejects.toMatchObject({ code: 'quota' });
  });

  test('more agents than fit in RAM go to disk, and each keeps its own heap and state', async () => {
    const spill = new SpillFile(scratch());
    const [write, positions] = [spill.write.bind(spill), []];
    spill.write = (bytes) => positions[positions.push(write(bytes)) - 1];
    const rig = await HostRig.with([], { profile: { ...PALM, sleepers: 16 * KiB }, spill });
    const bundle = counter(...remember);
    const names = Array.from({ length: 60 }, (_, index) => `agent-${index}`);
    for (const name of names) await rig.install(bundle, { name });
    for (const round of [1, 2, 3]) {
      const threads = names.flatMap((to) => [rig.ask('bump', {}, { to }), rig.ask('add', {}, { to })]);
      await rig.advance(0);
      expect(threads.map((thread) => rig.answers(thread)[0].content)).toEqual(threads.map(() => round));
    }
    const details = await Promise.all(names.map((name) => rig.host.inspect(name)));
    expect(details.filter(({ awake }) => awake).length).toBeLessThanOrEqual(2);
    expect(positions.length).toBeGreaterThan(names.length);
    spill.close();
  });
});

describe('grants', () => {
  const tell = "tell(ctx, { to }) { ctx.send({ performative: 'inform', receivers: [to], sender: 'node@pi' }); }";

  test.each([
    [[], 'peer@far', false],
    [[], OPS, true],
    [['send:peer@far'], 'peer@far', true],
    [['send:peer@far'], 'peer@farther', false],
    [['send:*@far'], 'any@far', true],
    [['send:*'], 'any@where', true],
    [['send:logger'], 'logger', true],
    [['send:logger'], 'logger@far', false],
    [['send:log*'], 'logger@far', false],
    [['send:*-pump'], 'east-pump', true],
  ])('with %j, writing to %s is allowed: %s', async (grants, to, isAllowed) => {
    const rig = await HostRig.with(counter(tell, '', { grants }));
    expect((await rig.call('tell', { to }))?.code).toBe(isAllowed ? undefined : 'denied');
    expect(new Set(rig.sent.map(({ sender }) => sender))).toEqual(new Set(['probe@pi']));
  });

  test('whoever wrote may be answered after a restart', async () => {
    const rig = await HostRig.with(counter(tell, '', { accept: ['operators', 'peer@far'] }));
    await rig.call('add', {}, { sender: 'peer@far' });
    await rig.restart();
    expect(await rig.call('tell', { to: 'peer@far' })).toBeUndefined();
  });

  test('inputs and outputs need a grant for that name and direction', async () => {
    const io = 'read: (ctx, { name }) => ctx.io.read(name), write: (ctx, { name, on }) => ctx.io.write(name, on)';
    const rig = await HostRig.with(counter(io, '', { grants: ['io:read:level', 'io:write:pump-*'] }));
    expect(await rig.call('read', { name: 'level' })).toMatchObject({ code: 'io-error' });
    rig.inputs.level = 3;
    expect(await rig.call('read', { name: 'level' })).toBe(3);
    expect(await rig.call('read', { name: 'pump-1' })).toMatchObject({ code: 'denied' });
    expect(await rig.call('write', { name: 'level', on: true })).toMatchObject({ code: 'denied' });
    expect(await rig.call('write', { name: 'pump-1' })).toMatchObject({ message: expect.stringMatching(/undefined/) });
    await rig.call('write', { name: 'pump-1', on: true });
    expect(rig.writes).toEqual([['pump-1', true]]);
  });
});

describe('accept', () => {
  test.each([
    [undefined, OPS, true],
    [undefined, 'peer@far', false],
    [undefined, 'ops@far', false],
    [['*@far'], 'peer@far', true],
    [['*@far'], OPS, false],
  ])('with %j, %s may start a conversation: %s', async (accept, sender, isAllowed) => {
    const rig = await HostRig.with(counter('', '', accept && { accept }));
    expect(await rig.call('add', {}, { sender })).toEqual(isAllowed ? 1 : expect.objectContaining({ code: 'denied' }));
  });

  test('a neighbour gets in by default, and a stranger cannot dress a request as a reply', async () => {
    const ask = "ask: (ctx, { to }) => ctx.request(to, { action: 'add' })";
    const rig = await HostRig.with([counter(ask, '', { grants: ['send:*'] }), counter('', '', { name: 'other' })]);
    expect(await rig.call('ask', { to: 'other' })).toBe(1);
    rig.ask('ask', { to: 'peer@far' });
    await rig.advance(0);
    rig.respond('request', { action: 'add' }, { replyWith: 'dressed' });
    expect(await rig.answer('dressed')).toMatchObject({ code: 'denied' });
  });
});

test('what no handler takes: questions are not understood, and statements get no answer', async () => {
  const rig = await HostRig.with(counter());
  for (const performative of ['inform', 'failure', 'not-understood', 'cfp', 'query-ref']) rig.deliver({ performative });
  expect((await rig.call('ad')).message).toContain('Did you mean "add"?');
  expect(await rig.call('toString')).toMatchObject({ code: 'not-understood' });
  expect(rig.sent.map(({ performative }) => performative)).toEqual(Array(4).fill('not-understood'));
  expect(await rig.call('add', {}, { to: 'nobody' })).toMatchObject({ code: 'not-found' });
});
