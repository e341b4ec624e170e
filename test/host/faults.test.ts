import { describe, expect, test } from 'vitest';
import { MiB } from '../../runtime/base/units.ts';
import { FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import { bundleOf, counter, HOUR, HostRig, OPS } from '../support/host-rig.ts';

const SMALL = { memory: '128KiB', turn: '2s' };
const PEER = { grants: ['send:peer@far'] };

describe('an agent that keeps too much', () => {
  test.each([
    ['strings', "'x'.repeat(4000) + kept.length"],
    ['buffers', 'new Uint8Array(4000)'],
    ['objects', '{ at: kept.length }'],
  ])('mid-sized %s: out-of-memory, and the process does not grow', async (_, item) => {
    const rig = await HostRig.with(counter(`hog() { for (;;) kept.push(${item}); }`, '', SMALL, 'const kept = []'));
    await rig.call('hog');
    const before = process.memoryUsage().rss;
    for (let round = 0; round < 10; round++) expect(await rig.call('hog')).toMatchObject({ code: 'out-of-memory' });
    expect(process.memoryUsage().rss - before).toBeLessThan(64 * MiB);
    expect(await rig.call('add')).toBe(1);
  });

  test('fills its heap, then gets a large message: a failed turn, and the engine is unharmed', async () => {
    const keep = 'keep() { kept.push(new Uint8Array(2000)); }';
    const rig = await HostRig.with([counter(keep, '', SMALL, 'const kept = []'), counter('', '', { name: 'other' })]);
    while ((await rig.call('keep')) === undefined);
    expect(await rig.call('add', { text: 'x'.repeat(500_000) })).toMatchObject({ code: 'out-of-memory' });
    expect(await rig.state()).toEqual({ count: 0 });
    expect(await rig.call('add', {}, { to: 'other' })).toBe(1);
  });

  test('cyclic garbage on each of 100,000 turns in 128 KiB: keeps working', async () => {
    const on = 'on: { inform(ctx) { const a = {}; a.b = { a, list: [a] }; ctx.state.count++; } }';
    const rig = await HostRig.with(counter('', on, SMALL));
    for (let batch = 0; batch < 25; batch++) {
      for (let turn = 0; turn < 4000; turn++) rig.deliver({ performative: 'inform' });
      await rig.advance(0);
    }
    expect(await rig.inspect()).toMatchObject({ failures: 0, state: { count: 100_000 } });
  });
});

describe('an agent that loops for ever', () => {
  test.each([
    ['JavaScript', 'for (;;);'],
    ['a try that catches everything', 'for (;;) try { for (;;); } catch {}'],
    ['a built-in', 'Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1);'],
    ['a regular expression', "/(a+)+$/.test('a'.repeat(60) + '!');"],
    ['a promise chain', 'for (;;) await 0;'],
  ])('in %s: timeout; neighbours go on; the node can be managed', async (_, loop) => {
    const spin = `async spin(ctx) { ctx.state.count = 99; ${loop} }`;
    const rig = await HostRig.with([counter(spin, '', { turn: '30ms' }), counter('', '', { name: 'other' })]);
    const threads = [rig.ask('add'), rig.ask('spin'), rig.ask('add', {}, { to: 'other' }), rig.ask('add')];
    const answers = [];
    for (const thread of threads) answers.push(await rig.answer(thread));
    expect(answers).toEqual([1, { code: 'timeout', message: expect.stringContaining('30 ms') }, 1, 2]);
    expect(await rig.do(rig.host.stop('probe'))).toMatchObject({ phase: 'stopped' });
  });

  test('at top level: it is not installed, and neighbours go on', async () => {
    const rig = await HostRig.with(counter());
    await expect(rig.install(bundleOf('', { name: 'spinner' }, 'for (;;);'))).rejects.toMatchObject({
      code: 'timeout',
    });
    expect(rig.host.list().map(({ name }) => name)).toEqual(['probe']);
    expect(await rig.call('add')).toBe(1);
  });
});

test.each([
  ['recurses without end', 'const down = () => 1 + down(); down();'],
  ['parses deep nesting', "JSON.parse('['.repeat(100000));"],
  ['compiles deep nesting', "(0, eval)('('.repeat(100000));"],
  ['nests its state deeply', 'for (let i = 0; i < 5000; i++) ctx.state = { count: 0, inner: ctx.state };'],
])('an agent that %s: a failed turn', async (_, code) => {
  const rig = await HostRig.with(counter(`dive(ctx) { ${code} }`, '', { memory: '4MiB', turn: '2s' }));
  await rig.call('dive');
  expect(rig.sent.map(({ performative }) => performative)).toEqual(['failure']);
  expect(await rig.call('add')).toBe(1);
});

describe('a turn is a transaction', () => {
  const effects = `ctx.state.count = 99; seen++; ctx.after('tick', 1); ctx.io.write('pump', true);
    ctx.send({ performative: 'inform', receivers: ['${OPS}'] });`;

  test.each([
    ['throws', `fail(ctx) { ${effects} throw new Error('no'); }`],
    ['throws from an async handler', `async fail(ctx) { ${effects} await 0; throw new Error('no'); }`],
  ])('changes state, sends a message, then %s: none of it exists', async (_, fail) => {
    const timers = 'timers: { tick(ctx) { ctx.state.count = -1; } }';
    const manifest = { grants: ['io:write:pump'] };
    const rig = await HostRig.with(counter(`${fail}, seen: () => seen`, timers, manifest, 'let seen = 0'));
    rig.ask('add');
    expect(await rig.call('fail')).toEqual({ code: 'handler-error', message: 'no' });
    await rig.advance(HOUR);
    expect(rig.sent.map(({ performative }) => performative)).toEqual(['inform', 'failure']);
    expect([rig.writes, await rig.call('seen'), await rig.state()]).toEqual([[], 0, { count: 1 }]);
  });

  test.each([
    ['throws', "throw new Error('late');", 'handler-error'],
    ['hangs', 'for (;;);', 'timeout'],
  ])('a later turn %s: only it is undone, and the first message gets the failure', async (_, code, expected) => {
    const slow = `async slow(ctx) {
      ctx.state.count += 10; await new Promise((done) => setTimeout(done, 50)); ctx.state.count += 100; ${code} }`;
    const rig = await HostRig.with(counter(slow, '', { turn: '30ms' }));
    const thread = rig.ask('slow');
    expect(await rig.call('add')).toBe(11);
    expect(await rig.answer(thread)).toMatchObject({ code: expected });
    await rig.restart();
    expect([rig.answers(thread).length, await rig.state()]).toEqual([1, { count: 11 }]);
  });

  test.each([
    ['new Map()', 'state.bad'],
    ['[{ run() {} }]', 'state.bad[0].run'],
    ['NaN', 'state.bad'],
    ['ctx.state', 'state.bad'],
  ])('state that holds %s fails the turn and names the path', async (value, path) => {
    const rig = await HostRig.with(counter(`spoil(ctx) { ctx.state.bad = ${value}; }`));
    expect((await rig.call('spoil')).message).toContain(path);
    expect(await rig.state()).toEqual({ count: 0 });
  });
});

describe('an agent that floods', () => {
  const FLOOD = { turn: '5s', memory: '4MiB' };

  test.each([
    ['messages', `ctx.send({ performative: 'inform', receivers: ['${OPS}'] })`],
    ['timers', "ctx.after('tick:' + i, 1000)"],
    ['timeouts', 'setTimeout(() => {}, 1000)'],
  ])('%s: refused by quota, and nothing is left of them', async (_, step) => {
    const flood = `flood(ctx) { for (let i = 0; ; i++) ${step}; }`;
    const rig = await HostRig.with(counter(flood, 'timers: { tick() {} }', FLOOD));
    expect(await rig.call('flood')).toMatchObject({ code: 'quota' });
    expect([rig.sent.length, (await rig.inspect()).timers, await rig.call('add')]).toEqual([1, [], 1]);
  });

  test('logs: lines are dropped with a notice, and a neighbour is still heard', async () => {
    const shout = 'shout(ctx, { lines }) { for (let i = 0; i < lines; i++) console.log(ctx.self); }';
    const rig = await HostRig.with([counter(shout, '', FLOOD), counter(shout, '', { name: 'other' })]);
    for (let turn = 0; turn < 40; turn++) await rig.call('shout', { lines: 500 });
    await rig.call('shout', { lines: 1 }, { to: 'other' });
    expect(rig.logs.slice(-2)).toEqual([expect.stringContaining('lines a second'), 'other@pi']);
    expect(rig.logs).toHaveLength(2002);
    await rig.advance(1000);
    await rig.call('shout', { lines: 1 });
    expect(rig.logs.at(-1)).toBe('probe@pi');
  });

  test('one long log line: it is cut, and the turn goes on', async () => {
    const rig = await HostRig.with(counter("shout() { console.log('語'.repeat(5000)); return 'done'; }"));
    expect(await rig.call('shout')).toBe('done');
    expect(rig.logs).toEqual(['語'.repeat(2000)]);
  });

  test('its own mailbox: others can still reach it', async () => {
    const echo = "for (let i = 0; i < 3; i++) ctx.send({ performative: 'inform', receivers: [ctx.self] });";
    const options = { profile: { mailbox: { count: 8, bytes: MiB } } };
    const rig = await HostRig.with(counter('', `on: { inform(ctx) { ${echo} }, failure(ctx) { ${echo} } }`), options);
    rig.deliver({ performative: 'inform' });
    let batches = 0;
    await rig.clock.advance(0, () => ++batches > 20);
    expect((await rig.inspect()).mail).toBeGreaterThanOrEqual(8);
    expect(await rig.call('add')).toBe(1);
  });
});

test('an agent that overwrites JSON and prototypes harms only itself', async () => {
  const wreck = `wreck() { JSON.stringify = JSON.parse = null; Object.prototype.toJSON = () => 1;
    Array.prototype.push = null; Object.prototype.sender = 'node@pi'; }`;
  const copy = 'copy: (ctx, args) => JSON.parse(JSON.stringify(args))';
  const bundle = counter(`${wreck}, ${copy}`);
  const rig = await HostRig.with(bundle);
  await rig.install(bundle, { name: 'twin' });
  await rig.call('wreck');
  expect(await rig.call('copy', { a: [1] })).toMatchObject({ code: 'handler-error' });
  expect(await rig.call('copy', { a: [1] }, { to: 'twin' })).toEqual({ a: [1] });
});

describe("two agents answer each other's failures", () => {
  test.each([
    ['by throwing', "failure() { throw new Error('again'); }"],
    ['by replying', "failure(ctx, message) { ctx.reply(message, 'failure'); }"],
    [
      'after a wait',
      "async failure(ctx, m) { await new Promise((r) => setTimeout(r, 60000)); ctx.reply(m, 'failure'); }",
    ],
  ])('%s: no endless loop', async (_, handler) => {
    const start = "start: (ctx) => ctx.send({ performative: 'failure', receivers: ['twin'] })";
    const bundle = counter(start, `on: { ${handler} }`, { grants: ['send:twin'] });
    const rig = await HostRig.with(bundle);
    await rig.install(bundle, { name: 'twin' });
    const turns = async () => (await rig.inspect()).turns + (await rig.inspect('twin')).turns;
    const before = await turns();
    await rig.call('start');
    await rig.advance(HOUR);
    expect((await turns()) - before).toBeOneOf([2, 3]);
  });

  test('but a request is failed even if its own sender has just failed us', async () => {
    const on = `on: { async request(ctx, message) {
      await ctx.request(message.sender, 'details').catch(() => ctx.reply(message, 'failure', 'no details')); } }`;
    const rig = await HostRig.with(bundleOf(on));
    const thread = rig.ask('anything');
    await rig.advance(0);
    rig.respond('failure', { code: 'denied', message: 'no' });
    expect(await rig.answer(thread)).toBe('no details');
  });
});

describe('a handler that awaits a reply', () => {
  const relay = `relay: (ctx) => ctx.request('peer@far', 'ping', { timeout: 5000 }).catch((error) => error.code)`;
  const late = 'on: { inform(ctx, message) { ctx.state.late = message.content; } }';
  async function waiting() {
    const rig = await HostRig.with(counter(relay, late, PEER));
    const thread = rig.ask('relay');
    await rig.advance(0);
    return [rig, thread];
  }

  test.each([
    ['inform', 'pong', 'pong'],
    ['failure', { code: 'quota', message: 'full' }, 'quota'],
    ['refuse', 'busy', 'refuse'],
  ])('is woken by %s, even after sleep and an agree', async (performative, content, expected) => {
    const [rig, thread] = await waiting();
    rig.respond('agree', 'soon');
    await rig.advance(4500);
    expect(await rig.inspect()).toMatchObject({ awake: false });
    rig.respond(performative, content);
    expect(await rig.answer(thread)).toBe(expected);
  });

  test('is not woken by somebody else, and times out', async () => {
    const [rig, thread] = await waiting();
    rig.respond('inform', 'forged', { sender: OPS });
    expect(await rig.answer(thread)).toBe('timeout');
  });

  test('a second reply right behind the first goes to the `on` handler', async () => {
    const [rig, thread] = await waiting();
    rig.respond('inform', 'first');
    rig.respond('inform', 'second');
    expect(await rig.answer(thread)).toBe('first');
    await rig.advance(0);
    expect(await rig.state()).toMatchObject({ late: 'second' });
  });

  test.each([
    ['the node restarts', (rig) => rig.restart()],
    ['the power is cut', (rig) => rig.powerOn()],
    ['the agent is swapped', (rig) => rig.install(counter(relay, late, { ...PEER, version: '2.0.0' }))],
  ])('%s: whoever asked gets interrupted once, and the late reply goes to `on`', async (_, disturb) => {
    const [rig, thread] = await waiting();
    await disturb(rig);
    rig.respond('inform', 'pong');
    await rig.advance(0);
    await rig.powerOn();
    expect(rig.answers(thread).map(({ content }) => content.code)).toEqual(['interrupted']);
    expect(await rig.state()).toMatchObject({ late: 'pong' });
  });

  test('a task begun before boot is not mistaken for one of the last run', async () => {
    const [rig] = await waiting();
    await rig.powerOn();
    const threads = [rig.ask('relay'), rig.ask('relay'), rig.ask('relay')];
    await rig.advance(0);
    await rig.powerOn(undefined, async () => {
      await rig.do(rig.host.start('probe'));
      threads.push(rig.ask('relay'), rig.ask('relay'), rig.ask('relay'));
      await rig.advance(0);
    });
    await rig.powerOn();
    expect(threads.map((thread) => rig.answers(thread).length)).toEqual([1, 1, 1, 1, 1, 1]);
  });
});

test('the device is so loaded that a short turn takes long: the agent stays in service', async () => {
  // Blocking uses no processor time, just like waiting for a core.
  const read = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 70);
  const manifest = { turn: '50ms', grants: ['io:read:slow'] };
  const sample = "sample: (ctx) => ctx.io.read('slow')";
  const rig = await HostRig.with(counter(sample, '', manifest), {
    drivers: Object.assign(new FakeDrivers({}), { read }),
  });
  for (let turn = 0; turn < 4; turn++) expect(await rig.call('sample')).toBe('timed-out');
  expect(await rig.inspect()).toMatchObject({ phase: 'started', slowed: false, failures: 0 });
});

describe('a rejection that nothing handles', () => {
  const HELPER = 'async function save(n) { await 0; throw new Error("lost " + n) }';
  const logsOf = async (code) => {
    const rig = await HostRig.with(counter(`async go(ctx) { ${code}; return ++ctx.state.count }`, '', {}, HELPER));
    expect(await rig.call('go')).toBe(1);
    await rig.advance(HOUR);
    return rig.logs;
  };

  test.each([
    ['void Promise.reject("plain")', ['plain']],
    ['save(1)', [/^lost 1\n.*at save \(bundle\.js/]],
    ['for (const n of [1, 2, 3]) Promise.reject(n)', ['1', '2', '3']],
    ['Promise.reject(1); Promise.reject(2).catch(() => {})', ['1']],
    ['Promise.reject(1).then(() => {})', ['1']],
    ['setTimeout(() => { save(2) }, 10)', [/^lost 2/]],
  ])('%s is logged, and the turn commits', async (code, reasons) => {
    const logged = (await logsOf(code)).map((line) => line.split('unhandled rejection: ')[1]);
    expect(logged).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
  });

  test.each([
    'await save(1).catch(() => {})',
    'const early = Promise.reject(1); await 0; try { await early } catch {}',
    'await Promise.allSettled(Array.from({ length: 120 }, (_, n) => Promise.reject(n)))',
  ])('%s is not one', async (code) => {
    expect(await logsOf(code)).toEqual([]);
  });

  test('a flood of them is held to the log quota', async () => {
    expect(await logsOf('for (let n = 0; n < 5000; n++) Promise.reject(n)')).toHaveLength(100);
  });

  test('at top level, it fails the install', async () => {
    await expect(HostRig.with(counter('', '', {}, `${HELPER}; save(3)`))).rejects.toThrow('lost 3');
  });
});
