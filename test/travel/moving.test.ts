import { describe, expect, test } from 'vitest';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { Emitter } from '../../runtime/base/emitter.ts';
import { PALM } from '../../runtime/base/profiles.ts';
import { readBundle } from '../../runtime/bundle/bundle.ts';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { packBundle } from '../../runtime/bundle/transfer.ts';
import { withPublisher, withRevoked } from '../../runtime/bundle/trust-changes.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { mobility } from '../../runtime/features/mobility/feature.ts';
import { DEFAULT_VISITORS } from '../../runtime/features/mobility/visitors.ts';
import { keyPair, MINUTE } from '../support/operated-fleet.ts';
import { scout, scoutingFleet } from '../support/travelling.ts';
import { sign } from '../support/world.ts';

const ci = keyPair(9);
const trustCi = (list) => withPublisher(list, { name: 'ci', key: ci.key, apps: ['*'], grants: ['*'] });
const welcome = (box, policy) =>
  Object.assign(box.node.features.use(mobility), { visitors: { ...DEFAULT_VISITORS, ...policy } });

/** Lets a test change each step that a device sends, as a faulty device might. */
function tamper(box, change) {
  const { link } = box.node.features.use(mobility).records;
  const { tell } = link;
  link.tell = (step, lane) => tell(change(step), lane);
}

describe('a move', () => {
  test('takes state, timers and waiting mail, and the agent keeps its address', async () => {
    const { fleet, call, run, events, places } = await scoutingFleet();
    await run('ctx.after("tick", 60000)');
    await fleet.post('agents/:address/stop', { address: 'scout@a' });
    for (const replyWith of ['1', '2']) await fleet.gateway.ask('scout@a', 'add', {}, { replyWith }, 100);
    await fleet.post('agents/:address/move', { address: 'scout@a', to: 'b' });
    await fleet.gateway.ask('scout@a', 'add', {}, { replyWith: '3' }, 100);
    await fleet.post('nodes/:node/agents/:name/start', { node: 'a', name: 'scout' });
    await call('go', { to: 'gateway' });
    await fleet.pass(MINUTE);
    const answers = (await fleet.gateway.inbox()).map(({ sender, inReplyTo, content }) => [sender, inReplyTo, content]);
    expect(answers).toEqual([1, 2, 3].map((count) => ['scout@a', `${count}`, count]));
    expect(await events()).toEqual(['create', 'move a>b', 'move b>gateway', 'tick gateway']);
    expect([places(), await fleet.device('a').call('scout@a', 'add')]).toEqual([['gateway'], 4]);
  });

  test('carries code only to a node that lacks it, even code that the gateway never had', async () => {
    const { fleet, call, places } = await scoutingFleet(null);
    const noise = toBase64(fleet.randomBytes(6000));
    await fleet.install(fleet.device('a'), scout({}, `noise: '${noise}'`));
    const bytesOfMove = async (to) => {
      const before = fleet.statusOf(to).sentBytes;
      await call('go', { to });
      expect(places()).toEqual([to]);
      return fleet.statusOf(to).sentBytes - before;
    };
    expect(await bytesOfMove('b')).toBeGreaterThan(6000);
    expect(await bytesOfMove('a')).toBeLessThan(800);
    await fleet.device('b').reboot();
    await fleet.pass(5000);
    expect(await bytesOfMove('b')).toBeLessThan(800);
  });

  test('does not happen if its turn fails, and interrupts a request that is still being served', async () => {
    const { run, places } = await scoutingFleet();
    await run('ctx.moveTo("b"); throw new Error("no")');
    expect(places()).toEqual(['a']);
    expect(await run('ctx.moveTo("b"); new Promise(() => {})')).toMatchObject({ code: 'interrupted' });
    expect(places()).toEqual(['b']);
  });

  test.each([
    ['nowhere', () => undefined, /not-found: there is no device "nowhere"/],
    ['b', (fleet) => fleet.cut('b'), /unreachable: b is offline/],
    ['b', (fleet) => Object.assign(fleet.links.b, { isCut: true }), /timeout: b was not ready in time/],
    ['b', (fleet) => welcome(fleet.device('b'), { publishers: ['ci'] }), /denied: b refused: .*published by root/],
    ['b', (fleet) => fleet.install(fleet.device('b'), scout({ version: '2.0.0' })), /conflict: b refused: .* older/],
  ])('to %s fails, and the agent goes on where it was and is told why (%#)', async (to, prepare, reason) => {
    const { fleet, call, events, places } = await scoutingFleet();
    await prepare(fleet);
    await call('go', { to, timeout: 5000 });
    expect(await call('add')).toBe(1);
    await fleet.mend('b');
    await fleet.pass(2 * MINUTE);
    expect([places(), await events()]).toEqual([['a'], ['create', expect.stringMatching(reason)]]);
    expect(fleet.device('b').node.features.use(mobility).records.frozen.size).toBe(0);
  });

  test('leaves the source frozen, through a restart, until it hears from the gateway', async () => {
    const { fleet, places, events } = await scoutingFleet();
    await fleet.cut('a');
    await fleet.device('a').call('scout@a', 'go', { to: 'b', timeout: 1000 });
    await fleet.pass(10 * MINUTE);
    await fleet.device('a').reboot();
    expect((await fleet.device('a').ask('scout@a', 'add')).reply).toBeUndefined();
    expect(places()).toEqual([]);
    await fleet.mend('a');
    expect([places(), await events()]).toEqual([['b'], ['create', 'move a>b']]);
    expect((await fleet.device('a').inbox()).map(({ content }) => content)).toEqual([1]);
  });

  test('needs its grant, and tells the sender of mail that expires on the way', async () => {
    const { fleet, call } = await scoutingFleet();
    await fleet.deploy(scout({ name: 'homebody', grants: [] }), 'a');
    expect(await call('go', { to: 'b' }, 'homebody@a')).toMatchObject({ code: 'denied' });
    await expect(fleet.post('agents/:address/move', { address: 'homebody@a', to: 'b' })).rejects.toThrow(
      '"move" grant',
    );
    await call('go', { to: 'b' });
    await fleet.cut('b');
    const replyBy = new Date(fleet.clock.wall() + 5000).toISOString();
    expect(await fleet.gateway.call('scout@a', 'add', {}, { replyBy })).toMatchObject({ code: 'expired' });
  });

  test('gives each receiver of one message its one copy', async () => {
    const { fleet, call } = await scoutingFleet();
    await fleet.deploy(scout(), 'b');
    await call('go', { to: 'b' });
    const draft = { performative: 'request', receivers: ['scout@a', 'scout@b', 'scout@a'], content: { action: 'add' } };
    await fleet.run(fleet.gateway.node.operator.send(draft));
    await fleet.pass(1000);
    expect([await call('add'), await call('add', {}, 'scout@b')]).toEqual([2, 2]);
  });
});

describe('a visitor', () => {
  const drivers = {
    has: () => true,
    names: () => ['level'],
    read: () => 7,
    write: () => undefined,
    changed: new Emitter(),
  };

  test('gets no I/O unless the node allows it, and is not one of its local agents', async () => {
    const grants = ['move', 'io:read:*', 'send:pump'];
    const { fleet, call, run } = await scoutingFleet(scout({ grants }), { drivers });
    await fleet.deploy(sign('actions: { on: () => true }', { name: 'pump' }), 'b');
    await call('go', { to: 'b' });
    expect(await run('ctx.io.read("level")')).toMatchObject({
      code: 'denied',
      message: expect.stringMatching(/--visitor-grants/),
    });
    expect((await run('ctx.request("pump", { action: "on" })')).message).toBe(
      'pump@b does not accept messages from scout@a.',
    );
    welcome(fleet.device('c'), { grants: ['io:read:level'] });
    await call('go', { to: 'c' });
    expect(await run('ctx.io.read("level")')).toBe(7);
    expect(await run('ctx.io.read("other")')).toMatchObject({ code: 'denied' });
    await fleet.post('agents/:address/recall', { address: 'scout@a' });
    expect(await run('ctx.io.read("other")')).toBe(7);
  });

  test('talks to agents on its node while the link is down, and the node does not know the time', async () => {
    const { fleet, call } = await scoutingFleet(
      scout(
        { grants: ['move', 'send:pump'] },
        `timers: { async tick(ctx) { ctx.state.events.push(await ctx.request('pump', { action: 'on' })); } }`,
      ),
    );
    await fleet.deploy(sign('actions: { on: () => "running" }', { name: 'pump', accept: ['scout@a'] }), 'b');
    await call('run', 'ctx.after("tick", 5000); ctx.moveTo("b")');
    fleet.links.b.isCut = true;
    await fleet.device('b').reboot();
    await fleet.pass(MINUTE);
    expect((await fleet.run(fleet.device('b').node.host.state('scout@a'))).state.events.at(-1)).toBe('running');
  });

  test('is found in the directory, and reached from another platform, under its own address', async () => {
    const { fleet, call, run } = await scoutingFleet(scout({ services: [{ type: 'survey' }], accept: ['*'] }));
    const { directory, node } = fleet.gateway.up;
    const listed = () => [
      ...directory.catalog.entries.keys(),
      ...[...directory.catalog.agents()].map(([address]) => address),
    ];
    const answers = [];
    node.router.nodes.set('jade', ({ message }) => answers.push(message.content));
    for (const to of ['gateway', 'b']) {
      await call('go', { to });
      node.router.receive(
        pack({ performative: 'request', sender: 'x@jade', receivers: ['scout@a'], content: { action: 'add' } }),
        'jade',
      );
      await fleet.pass(1000);
      expect(listed()).toEqual(['scout@a', 'scout@a']);
    }
    await run('ctx.dispose()');
    expect([answers, listed()]).toEqual([[1, 2], []]);
  });

  test('can be spoken for only by the node that it is on', async () => {
    const { fleet, call } = await scoutingFleet();
    await call('go', { to: 'b' });
    for (const name of ['a', 'b', 'c']) {
      const message = { performative: 'inform', sender: 'scout@a', receivers: ['ops@gateway'], content: name };
      fleet.device(name).up.channel.outbox.add(pack(message));
    }
    await fleet.pass(1000);
    expect((await fleet.gateway.inbox()).map(({ content }) => content)).toEqual(['b']);
  });

  test.each([
    [{ state: Uint8Array.of(0xd8, 0x1b, 0x80) }, /its state: /],
    [{ state: encodeCbor('x'.repeat(70_000)) }, /its state is 68.4 KiB/],
    [{ version: '9.0.0' }, /its bundle is not scout 9.0.0/],
    [
      {
        timers: [
          {
            name: 'tick',
            due: 0,
            isGuess: false,
            schedule: { span: 0, repeats: true, daily: { minutes: 0, zone: 'Mars' } },
          },
        ],
      },
      /time zone/,
    ],
  ])('whose luggage is bad is refused (%#)', async (fault, reason) => {
    const { fleet, call, events } = await scoutingFleet(scout(), { profile: PALM });
    tamper(fleet.device('a'), (step) => (step.luggage ? { ...step, luggage: { ...step.luggage, ...fault } } : step));
    await call('go', { to: 'b' });
    expect((await events()).at(-1)).toMatch(reason);
  });

  test.each(['recall', 'expiry', 'end'])('needs the grant to move, though its node calls that a %s', async (cause) => {
    const { fleet, places, events } = await scoutingFleet(scout({ grants: [] }));
    const { features, host } = fleet.device('a').node;
    features.use(mobility).departures.redirect(host.components.agents.get('scout'), { to: 'b', cause, timeout: 5000 });
    await fleet.pass(5000);
    expect(places()).toEqual(['a']);
    if (cause !== 'expiry') expect((await events()).at(-1)).toMatch(/^denied: .*"move" grant/);
  });

  test('whose code was changed on the way is refused', async () => {
    const { fleet, call, events } = await scoutingFleet(null);
    await fleet.install(fleet.device('a'), scout());
    tamper(fleet.device('a'), (step) =>
      step.packed ? { ...step, packed: packBundle(scout({}, '', ci.secret)) } : step,
    );
    await call('go', { to: 'b' });
    expect((await events()).at(-1)).toMatch(/untrusted: b refused: it is signed by unknown key/);
  });
});

describe('operating an agent that is away', () => {
  test('it is not installed again at home, and a deployment reaches it while its home is offline', async () => {
    const { fleet, call, places } = await scoutingFleet();
    await call('add');
    await call('go', { to: 'b' });
    await fleet.gateway.reboot();
    await fleet.device('a').reboot();
    await fleet.pass(10 * MINUTE);
    expect(places()).toEqual(['b']);
    await fleet.cut('a');
    const id = await fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation: 1000 });
    expect(await fleet.progress(id)).toEqual({ state: 'complete', a: 'done' });
    await fleet.mend('a');
    await call('go', { to: 'a' });
    expect([fleet.versions('scout'), await call('add')]).toEqual([['2.0.0', undefined, undefined], 2]);
    expect(['a', 'b'].map((name) => fleet.statusOf(name).agents.map(({ version }) => version))).toEqual([
      ['2.0.0'],
      [],
    ]);
  });

  test('orders, a deployment and a removal catch one that never stays', async () => {
    const restless = (version) =>
      scout(
        { version, travel: { hops: 100_000 } },
        `arrive(ctx) { ctx.moveTo({ b: 'gateway', gateway: 'c', c: 'b' }[ctx.here()]); }`,
      );
    const { fleet, call, places } = await scoutingFleet(restless('1.0.0'));
    const attributes = () => fleet.get('agents/:address/attributes', { address: 'scout@a' });
    await call('go', { to: 'b' });
    expect((await fleet.get('agents/:address/state', { address: 'scout@a' })).result.state.count).toBe(0);
    await fleet.post('nodes/:node/agents/:name/stop', { node: 'a', name: 'scout' });
    expect((await fleet.post('agents/:address/recall', { address: 'scout@a' })).result.place).toBe('a');
    await fleet.post('agents/:address/move', { address: 'scout@a', to: 'b' });
    await fleet.post('agents/:address/start', { address: 'scout@a' });
    const id = await fleet.deploy(restless('2.0.0'), 'a');
    expect([await fleet.progress(id), (await attributes()).version]).toEqual([
      { state: 'complete', a: 'done' },
      '2.0.0',
    ]);
    await fleet.post('removals', { name: 'scout', to: 'a' });
    await fleet.pass(MINUTE);
    expect([places(), (await attributes()).state]).toEqual([[], 'ended']);
    expect(await call('add')).toMatchObject({ code: 'not-found' });
    await fleet.deploy(scout({ version: '3.0.0' }), 'a');
    expect(await call('add')).toBe(1);
  });

  test('a revocation stops it where it is, and a new build starts it there', async () => {
    const { fleet, call } = await scoutingFleet(null);
    await fleet.trust(trustCi);
    await fleet.deploy(scout({}, '', ci.secret), 'a');
    await call('add');
    await call('go', { to: 'b' });
    await fleet.trust((list) => withRevoked(list, fingerprintOf(ci.key)));
    const { status } = await fleet.get('agents/:address/status', { address: 'scout@a' });
    expect(status).toMatchObject({ phase: 'stopped', problem: expect.stringContaining('revoked') });
    await fleet.deploy(scout({ version: '1.0.1' }), 'a');
    expect(await call('run', '[ctx.here(), ctx.state.count]')).toEqual(['b', 1]);
  });

  test.each(['a', 'b', 'gateway'])('one that disposes of itself on %s stays gone', async (node) => {
    const { fleet, call, run, places } = await scoutingFleet(
      scout(
        { grants: ['move', 'send:*'] },
        `dispose(ctx) { ctx.send({ performative: 'inform', receivers: ['ops@gateway'], content: 'bye' }); }`,
      ),
    );
    if (node !== 'a') await call('go', { to: node });
    await run('ctx.dispose()');
    await fleet.pass(2 * MINUTE);
    expect([places(), (await fleet.gateway.inbox()).map(({ content }) => content)]).toEqual([[], ['bye']]);
    expect(await fleet.device('a').call('scout@a', 'add')).toMatchObject({ code: 'not-found' });
  });

  test('removing its destination turns it back; removing its node ends it, and its home gets a new one', async () => {
    const { fleet, call, events, places } = await scoutingFleet();
    fleet.links.c.isCut = true;
    await call('go', { to: 'c', timeout: 60 * MINUTE });
    await fleet.api('DELETE', 'devices/:name', { name: 'c' });
    expect((await events()).at(-1)).toBe('not-found: c was removed.');
    await call('go', { to: 'b' });
    fleet.device('b').crash();
    await fleet.api('DELETE', 'devices/:name', { name: 'b' });
    await fleet.pass(24 * 60 * MINUTE);
    expect([places(), await events()]).toEqual([['a'], ['create']]);
    expect((await fleet.get('agents/:address/log', { address: 'scout@a' })).at(-1)).toMatchObject({
      event: 'ended',
      cause: 'loss',
    });
  });

  test('one that is lost in the middle of a move is installed afresh too', async () => {
    const { fleet, call, events, places } = await scoutingFleet();
    await call('go', { to: 'b' });
    fleet.links.c.isCut = true;
    await call('go', { to: 'c', timeout: 5000 });
    fleet.device('b').crash();
    await fleet.api('DELETE', 'devices/:name', { name: 'b' });
    await fleet.pass(MINUTE);
    expect([places(), await events()]).toEqual([['a'], ['create']]);
  });

  test('a move is reported as done, though an earlier agent of that name has travelled and ended', async () => {
    const { fleet, call, run } = await scoutingFleet();
    await call('go', { to: 'b' });
    await run('ctx.dispose()');
    await fleet.deploy(scout({ version: '2.0.0' }), 'a');
    const { result } = await fleet.post('agents/:address/move', { address: 'scout@a', to: 'c' });
    expect(result).toMatchObject({ place: 'c' });
    expect(await fleet.get('agents/:address/log', { address: 'scout@a' })).toMatchObject([{ to: 'c' }]);
  });

  test("its code comes from its node if the gateway's copy cannot be read", async () => {
    const { fleet, call, places } = await scoutingFleet();
    const { id } = readBundle(scout());
    fleet.gateway.node.services.journal.put(`library/${id}`, Uint8Array.of(0));
    await fleet.pass(1000);
    await fleet.gateway.reboot();
    await fleet.pass(10 * MINUTE);
    await call('go', { to: 'b' });
    expect(places()).toEqual(['b']);
  });
});

describe('the limits of a journey', () => {
  test('past its hops it may only go home, where they start again', async () => {
    const { call, events } = await scoutingFleet(scout({ travel: { hops: 1 } }));
    for (const to of ['b', 'c', 'a', 'c']) await call('go', { to });
    expect(await events()).toEqual([
      'create',
      'move a>b',
      expect.stringMatching(/^quota: .* 1 hops/),
      'move b>a',
      'move a>c',
    ]);
  });

  test('at its expiry it stops, link or no link, and goes home when it can', async () => {
    const { fleet, call, events, places } = await scoutingFleet(scout({ travel: { lifetime: '1h' } }));
    await call('go', { to: 'b' });
    await fleet.cut('a');
    await fleet.cut('b');
    await fleet.pass(60 * MINUTE);
    expect(places()).toEqual([]);
    await fleet.mend('b');
    expect(fleet.device('b').node.host.status('scout@a').problem).toMatch(/cannot go home yet: a is offline/);
    await fleet.mend('a');
    await fleet.pass(11 * MINUTE);
    expect([places(), (await events()).at(-1)]).toEqual([['a'], 'expiry b>a']);
  });

  test('at its expiry it ends, if its home has left the fleet', async () => {
    const { fleet, call, places } = await scoutingFleet(scout({ travel: { lifetime: '1h' } }));
    await call('go', { to: 'b' });
    await fleet.api('DELETE', 'devices/:name', { name: 'a' });
    await fleet.pass(61 * MINUTE);
    expect([places(), await fleet.get('agents')]).toMatchObject([[], [{ state: 'ended' }]]);
  });

  test('a token that may not post to the gateway may not recall to it either', async () => {
    const { fleet, places } = await scoutingFleet(null);
    const token = fleet.gateway.up.tokens.create('north', ['deploy'], { site: 'north' });
    const { address } = (await fleet.post('agents', { bundle: toBase64(scout()), to: 'b' }, token)).body;
    await expect(fleet.post('agents/:address/recall', { address }, token)).rejects.toThrow('gateway is not one');
    await fleet.pass(1000);
    expect(places(address)).toEqual(['b']);
  });

  test("it keeps to the labels of its owner's token", async () => {
    const { fleet, call, run, events } = await scoutingFleet(null);
    const token = fleet.gateway.up.tokens.create('north', ['deploy', 'read'], { site: 'north' });
    await fleet.deploy(scout(), 'a', {}, token);
    expect(await run('ctx.neighbours()')).toEqual(['b']);
    await call('go', { to: 'c' });
    expect((await events()).at(-1)).toMatch(/^denied: its owner, the token "north"/);
    const south = fleet.gateway.up.tokens.create('south', ['deploy', 'read'], { site: 'south' });
    expect([await fleet.get('agents', {}, south), await fleet.get('agents', {}, token)]).toMatchObject([
      [],
      [{ owner: 'north' }],
    ]);
    await expect(fleet.post('agents/:address/move', { address: 'scout@a', to: 'c' }, south)).rejects.toThrow(
      'a is not one',
    );
  });

  test('neighbours are the other nodes that are online', async () => {
    const { fleet, run } = await scoutingFleet();
    expect(await run('ctx.neighbours("site=south")')).toEqual(['c']);
    await fleet.cut('c');
    expect(await run('ctx.neighbours()')).toEqual(['gateway', 'b']);
    expect((await run('ctx.neighbours("south")')).message).toMatch(/not a label/);
  });
});

describe('copies', () => {
  test('a clone has the state and the timers, a spawned agent only what it is given', async () => {
    const { fleet, run, events, places } = await scoutingFleet();
    const [clone, child] = await run(
      'ctx.after("tick", 9000); ctx.state.count = 5; [ctx.clone("b"), ctx.spawn(undefined, { state: { count: 9 } })]',
    );
    await fleet.pass(10_000);
    expect([places(clone), await events(clone)]).toEqual([['b'], ['create', 'clone a>b', 'tick b']]);
    expect([places(child), await events(child)]).toEqual([['a'], ['create', 'spawn a>a']]);
    expect([await run('ctx.state.count', clone), await run('ctx.state.count', child)]).toEqual([5, 9]);
  });

  test("a copy has its parent's home, which passes its mail on, and no way in where its parent has none", async () => {
    const { fleet, call, run } = await scoutingFleet(scout({ grants: ['move', 'spawn', 'send:*'] }));
    await fleet.deploy(scout({ name: 'vault' }), 'gateway');
    await call('go', { to: 'b' });
    const copy = await run('ctx.clone("gateway")');
    expect([copy, await fleet.device('a').call(copy, 'add')]).toEqual([expect.stringMatching(/^scout-\w{8}@a$/), 1]);
    expect((await run('ctx.request("vault", { action: "add" })', copy)).message).toMatch(/does not accept/);
    expect(await run(`ctx.request("${copy}", { action: "add" })`)).toBe(2);
  });

  test('mail that its parent writes in the same turn reaches it, and it can answer', async () => {
    const talker = scout(
      {},
      `on: { inform(ctx, message) { ctx.state.events.push(message.content); if (message.content === 'hello') ctx.reply(message, 'inform', 'hi'); } }`,
    );
    const { run, events } = await scoutingFleet(talker);
    await run('ctx.send({ performative: "inform", receivers: [ctx.clone("b")], content: "hello" })');
    expect(await events()).toEqual(['create', 'hi']);
  });

  test('a family has only so many, even if each copies itself, and they end at its expiry', async () => {
    const breeder = scout(
      { travel: { copies: 3, lifetime: '10m' } },
      `arrive(ctx) { ctx.clone('b'); ctx.clone('gateway'); }`,
    );
    const { fleet, run, events, call } = await scoutingFleet(breeder);
    const first = await run('ctx.clone("c")');
    const living = async () => (await fleet.get('agents')).filter(({ state }) => state !== 'ended');
    expect(await living()).toHaveLength(3);
    await run('ctx.spawn()');
    expect((await events()).at(-1)).toMatch(/^quota: scout@a has its 3 copies/);
    await fleet.pass(11 * MINUTE);
    expect([await living(), await call('add', {}, first)]).toMatchObject([[], { code: 'not-found' }]);
    expect([fleet.gateway, ...fleet.devices].flatMap(({ node }) => node.host.list())).toHaveLength(1);
  });
});
