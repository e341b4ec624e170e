import { describe, expect, test } from 'vitest';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { mobility } from '../../runtime/features/mobility/feature.ts';
import { MINUTE, OperatedFleet } from '../support/operated-fleet.ts';
import { scout, scoutingFleet, welcomeVisitors } from '../support/travelling.ts';

const northToken = (fleet) => fleet.gateway.up.tokens.create('north', ['read', 'send', 'deploy'], { site: 'north' });

describe('a build from a token that is limited to the north', () => {
  test.each(['c', 'gateway'])('does not go to %s, though it took over a journey that could', async (to) => {
    const { fleet, call, run, events, places } = await scoutingFleet();
    await call('go', { to: 'b' });
    await fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation: 0 }, northToken(fleet));
    expect(await run('ctx.neighbours()')).toEqual(['a']);
    await run(`ctx.clone('${to}')`);
    await call('go', { to });
    const refusal = expect.stringMatching(/^denied: its owner, the token "north"/);
    expect([places(), (await events()).slice(2)]).toEqual([['b'], [refusal, refusal]]);
  });

  test.each(['c', 'gateway'])('waits while its agent is on %s', async (to) => {
    const { fleet, call } = await scoutingFleet();
    const token = northToken(fleet);
    await call('go', { to });
    const id = await fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation: 0 }, token);
    const version = async () => (await fleet.get('agents/:address/attributes', { address: 'scout@a' })).version;
    expect([await version(), (await fleet.progress(id)).a]).toEqual(['1.0.0', expect.stringMatching(/Recall it/)]);
    await fleet.post('agents/:address/recall', { address: 'scout@a' }, token);
    await fleet.pass(2000);
    expect([await version(), (await fleet.progress(id)).a]).toEqual(['2.0.0', 'done']);
  });

  test("keeps to its home's labels if its device hides who deployed it", async () => {
    const { fleet, call, events } = await scoutingFleet();
    await fleet.install(fleet.device('a'), scout({ version: '2.0.0' }), { name: 'other', tag: '1' });
    for (const to of ['c', 'b']) await call('go', { to }, 'other@a');
    expect(await events('other@a')).toEqual(['create', expect.stringMatching(/no record of deploying it/), 'move a>b']);
  });

  test('is not recalled to the gateway, if it was posted', async () => {
    const { fleet } = await scoutingFleet(null);
    const { address } = (await fleet.post('agents', { bundle: toBase64(scout()), to: 'b' }, northToken(fleet))).body;
    await expect(fleet.post('agents/:address/recall', { address })).rejects.toThrow('gateway is not one');
  });
});

test('a token that is limited to the north neither sees nor touches a southern visitor', async () => {
  const { fleet, call, run } = await scoutingFleet(null);
  const token = northToken(fleet);
  await fleet.deploy(scout({}, 'start() { console.log("secret"); }'), 'c');
  await call('go', { to: 'b' }, 'scout@c');
  const visitor = { node: 'b', name: 'scout@c' };
  const order = { receivers: ['node@b'], performative: 'request', content: { action: 'state', args: visitor } };
  const attempts = [
    () => fleet.get('nodes/:node/agents/:name', visitor, token),
    () => fleet.get('nodes/:node/agents/:name/state', visitor, token),
    () => fleet.post('nodes/:node/agents/:name/stop', visitor, token),
    () => fleet.post('agents/:address/move', { address: 'scout@c', to: 'a' }, token),
    () => fleet.post('messages', { message: order }, token),
    () => fleet.post('removals', { name: 'scout@c', to: 'b' }, token),
    () => fleet.deploy(scout({ name: 'other' }), 'b', { swapOut: 'scout@c' }, token),
  ];
  for (const attempt of attempts) await expect(attempt(), String(attempt)).rejects.toThrow(/token "north"|not a name/);
  expect(await run('ctx.here()', 'scout@c')).toBe('b');

  // Its answer comes when nobody waits any more.
  await fleet.post('nodes/:node/agents/:name/stop', { ...visitor, wait: 0 });
  await fleet.pass(1000);
  const views = [['devices'], ['inbox'], ['nodes/:node/logs', { node: 'b' }], ['nodes/:node/logs', visitor]];
  for (const [path, input = {}] of views) {
    expect(JSON.stringify(await fleet.get(path, input)), path).toMatch(/scout@c/);
    expect(JSON.stringify(await fleet.get(path, input, token).catch(() => 'refused')), path).not.toMatch(
      /scout@c|secret/,
    );
  }
});

describe('a token that is limited to the north learns no southern name', () => {
  const address = 'scout@a';

  async function awayInTheSouth() {
    const fleet = await OperatedFleet.of({ a: 'site=north', faraway: 'site=south' });
    await welcomeVisitors(fleet);
    await fleet.deploy(scout(), 'a', { probation: 0 });
    await fleet.post('agents/:address/move', { address, to: 'faraway' });
    return { fleet, token: northToken(fleet) };
  }

  async function expectHidden(fleet, token, calls) {
    for (const [method, path, input] of calls) {
      const told = (caller) =>
        fleet[method](path, { ...(path.includes(':address') && { address }), ...input }, caller).then(
          JSON.stringify,
          String,
        );
      expect(await told(undefined), path).toMatch(/faraway/);
      expect(await told(token), path).not.toMatch(/faraway/);
    }
  }

  const RECORDS = ['agents', 'agents/:address/attributes', 'agents/:address/status', 'agents/:address/log'].map(
    (path) => ['get', path],
  );

  test('from where its own agent is and has been', async () => {
    const { fleet, token } = await awayInTheSouth();
    await expectHidden(fleet, token, [...RECORDS, ['get', 'agents/:address']]);
    await fleet.post('agents/:address/recall', { address }, token);
    expect((await fleet.get('agents/:address/log', { address }, token)).map(({ from, to }) => [from, to])).toEqual([
      ['a', 'another device'],
      ['another device', 'a'],
    ]);
  });

  test('from an order that fails there', async () => {
    const { fleet, token } = await awayInTheSouth();
    await fleet.cut('faraway');
    await fleet.pass(30 * MINUTE);
    await expectHidden(fleet, token, [
      ['get', 'agents/:address/state'],
      ['get', 'nodes/:node/logs', { node: 'a', name: 'scout' }],
      ['get', 'nodes/:node/agents/:name', { node: 'a', name: 'scout' }],
    ]);
  });

  test('from a device that has been removed', async () => {
    const { fleet, token } = await awayInTheSouth();
    await fleet.cut('faraway');
    fleet.gateway.up.fleet.remove('faraway');
    await fleet.pass(1000);
    await expectHidden(fleet, token, [...RECORDS, ['post', 'agents/:address/recall']]);
  });

  test('from what is suggested for a mistyped one', async () => {
    const { fleet, token } = await awayInTheSouth();
    await expectHidden(fleet, token, [
      ['post', 'agents/:address/move', { to: 'farawy' }],
      ['post', 'agents', { bundle: toBase64(scout()), to: 'farawy' }],
    ]);
  });
});

describe("mail that a device makes up and returns under the operator's name", () => {
  /** Gives the counts of `scout@a`, which visits `b` and then goes home, and of `scout@c`, which stays at home. */
  async function countsAfter(device, agent) {
    const { fleet, call } = await scoutingFleet();
    await fleet.deploy(scout(), 'c', { probation: 0 });
    await call('go', { to: 'b' });
    const { bytes } = pack({
      performative: 'request',
      sender: 'ops@gateway',
      receivers: ['scout@a', 'scout@c'],
      content: { action: 'add' },
    });
    fleet.device(device).node.features.use(mobility).records.link.tell({ step: 'mail', agent, parcel: bytes }, 1);
    await fleet.pass(1000);
    await call('go', { to: 'a' });
    await call('go', { to: 'b' }, 'scout@c');
    return [await call('run', 'ctx.state.count'), await call('run', 'ctx.state.count', 'scout@c')];
  }

  test('reaches the agent that the device hosts, and no other receiver', async () => {
    expect(await countsAfter('b', 'scout@a')).toEqual([1, 0]);
  });

  test.each([
    ['b', 'scout@c'],
    ['c', 'scout@a'],
    ['a', 'scout@a'],
  ])('is dropped if %s does not host %s', async (device, agent) => {
    expect(await countsAfter(device, agent)).toEqual([0, 0]);
  });
});

describe('by default', () => {
  async function closedFleet() {
    const fleet = await OperatedFleet.of({ a: '', b: '' });
    await fleet.deploy(scout(), 'a', { probation: 0 });
    return { fleet, move: (to) => fleet.post('agents/:address/move', { address: 'scout@a', to }) };
  }

  test('no node takes a visitor, and the refusal says what would let it in', async () => {
    const { fleet, move } = await closedFleet();
    await expect(move('b')).rejects.toThrow('midge label b visitors=scout`');
    await expect(move('gateway')).rejects.toThrow('--visitors');
    await expect(fleet.post('agents/:address/clone', { address: 'scout@a', to: 'b' })).rejects.toThrow(
      'visitors=scout',
    );
    expect(await fleet.gateway.call('scout@a', 'run', 'ctx.neighbours()')).toEqual([]);
  });

  test('a label lets in the apps that it names, and an agent can always go home', async () => {
    const { fleet, move } = await closedFleet();
    await fleet.post('labels', { to: 'b', set: ['visitors=census'] });
    await expect(move('b')).rejects.toThrow('visitors=census.scout');
    await expect(fleet.post('labels', { to: 'b', set: ['visitors=census,scout'] })).rejects.toThrow('use dots');
    await fleet.post('labels', { to: 'b', set: ['visitors=census.scout'] });
    expect((await move('b')).result.place).toBe('b');
    await fleet.post('labels', { to: 'b', unset: ['visitors'] });
    await fleet.pass(MINUTE);
    expect((await move('a')).result.place).toBe('a');
  });
});
