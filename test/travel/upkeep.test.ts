import { describe, expect, test } from 'vitest';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { MINUTE } from '../support/operated-fleet.ts';
import { scout, scoutingFleet } from '../support/travelling.ts';

describe('floors', () => {
  test.each([0, 1000])("upgrading a visitor leaves its host's floor alone (probation %i)", async (probation) => {
    const { fleet, call, places } = await scoutingFleet();
    await fleet.deploy(scout(), 'b', { probation: 0 });
    await call('go', { to: 'c' }, 'scout@b');
    await call('go', { to: 'b' });
    await fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation });
    await call('go', { to: 'b' }, 'scout@b');
    const id = await fleet.deploy(scout({ version: '1.1.0' }), 'b', { probation: 0 });
    expect([places('scout@b'), await fleet.progress(id)]).toEqual([['b'], { state: 'complete', b: 'done' }]);
  });

  test("a version that came while it was away raises its home's floor when it is back", async () => {
    const { fleet, call } = await scoutingFleet();
    await call('go', { to: 'b' });
    await fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation: 0 });
    await call('go', { to: 'a' });
    await expect(fleet.install(fleet.device('a'), scout({ version: '1.5.0' }), { name: 'other' })).rejects.toThrow(
      'older than 2.0.0',
    );
  });

  test('an agent comes home as it left, though its floor has risen meanwhile', async () => {
    const { fleet, call, places } = await scoutingFleet();
    await call('go', { to: 'b' });
    await fleet.deploy(scout({ version: '2.0.0' }), 'a', { name: 'other', probation: 0 });
    await call('go', { to: 'a' });
    expect(places()).toEqual(['a']);
  });
});

test('an upgrade waits while its agent visits a device of release 0.1.0', async () => {
  const { fleet, call } = await scoutingFleet();
  await call('go', { to: 'b' });
  fleet.gateway.up.fleet.find('b').update({ release: '0.1.0' });
  const id = await fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation: 0 });
  expect((await fleet.progress(id)).a).toMatch(/release 0\.1\.0\. Recall it/);
  await call('go', { to: 'a' });
  await fleet.pass(1000);
  expect((await fleet.progress(id)).a).toBe('done');
});

describe('the visitor of a removed device', () => {
  async function visitedFleet() {
    const team = await scoutingFleet(scout({ travel: { lifetime: '1h' } }));
    await team.call('go', { to: 'b' });
    return { ...team, remove: () => team.fleet.api('DELETE', 'devices/:name', { name: 'b' }) };
  }

  test('ends there, for good, and a fresh one starts at home', async () => {
    const { fleet, remove, places } = await visitedFleet();
    await remove();
    await fleet.pass(10 * MINUTE);
    await fleet.device('b').reboot();
    expect([places(), (await fleet.get('alerts')).length]).toEqual([['a'], 0]);
  });

  test('has no twin while a device of release 0.1.0 may go on running it', async () => {
    const { fleet, remove, places } = await visitedFleet();
    fleet.gateway.up.fleet.find('b').update({ release: '0.1.0' });
    await remove();
    await fleet.pass(1000);
    await fleet.gateway.reboot();
    await fleet.pass(10 * MINUTE);
    expect(await fleet.get('agents')).toMatchObject([{ state: 'missing', reason: expect.stringMatching(/0\.1\.0/) }]);
    expect(places()).not.toContain('a');
    await fleet.pass(60 * MINUTE);
    expect(places()).toEqual(['a']);
  });

  test('has no twin while the device has not heard, through a restart, and operators are told', async () => {
    const { fleet, remove, places } = await visitedFleet();
    await fleet.cut('b');
    await remove();
    await fleet.pass(1000);
    await fleet.gateway.reboot();
    await fleet.pass(10 * MINUTE);
    expect(places()).toEqual(['b']);
    expect([await fleet.get('alerts'), await fleet.get('agents')]).toMatchObject([
      [{ text: expect.stringMatching(/^scout@a may still be running on b/) }],
      [{ state: 'missing' }],
    ]);
    fleet.links.b.isCut = false;
    await fleet.pass(10 * MINUTE);
    expect(places()).toEqual(['a']);
  });

  test('is replaced at the end of its journey, when the device stops it by itself', async () => {
    const { fleet, remove, places } = await visitedFleet();
    await fleet.cut('b');
    await remove();
    await fleet.pass(61 * MINUTE);
    expect(places()).toEqual(['a']);
  });

  test('is replaced at once by a new deployment', async () => {
    const { fleet, remove, places } = await visitedFleet();
    fleet.device('b').crash();
    await remove();
    await fleet.deploy(scout({ version: '1.0.1' }), 'a');
    expect(places()).toEqual(['a']);
  });
});

describe('the copies of an agent', () => {
  const living = (fleet) => [fleet.gateway, ...fleet.devices].flatMap(({ node }) => node.host.list());

  test('end when it is removed, even those that are offline, restless or not yet born', async () => {
    const restless = `arrive(ctx) { if (ctx.state.count) ctx.moveTo(ctx.here() === 'c' ? 'gateway' : 'c'); }`;
    const { fleet, run } = await scoutingFleet(
      scout({ travel: { hops: 100_000 }, accept: ['operators', 'ops@*'] }, restless),
    );
    const copies = await run('[ctx.clone("b"), ctx.clone(), ctx.clone("c")]');
    await fleet.cut('a');
    await fleet.cut('b');
    await fleet.gateway.call(copies[2], 'run', 'ctx.state.count = 1; ctx.moveTo("gateway")');
    await fleet.pass(100);
    await fleet.post('removals', { name: 'scout', to: 'site=north' });
    for (const [node, parent] of Object.entries({ a: 'scout@a', b: copies[0] }))
      expect(await fleet.device(node).call(parent, 'run', 'ctx.clone("c")')).toMatch(/^scout-/);
    await fleet.pass(1000);
    await fleet.gateway.reboot();
    for (const name of ['a', 'b']) await fleet.mend(name);
    await fleet.pass(MINUTE);
    expect(living(fleet)).toEqual([]);
    for (const address of copies)
      expect((await fleet.get('agents', { address }))[0].reason).toBe('it was a copy of scout@a, which was removed.');
  });

  test('end when a posted one is deleted', async () => {
    const { fleet, run } = await scoutingFleet(null);
    const { address } = (await fleet.post('agents', { bundle: toBase64(scout()), to: 'b' })).body;
    await run('ctx.clone("c")', address);
    expect(living(fleet)).toHaveLength(2);
    await fleet.api('DELETE', 'agents/:address', { address });
    await fleet.pass(5000);
    expect(living(fleet)).toEqual([]);
  });

  test('outlive one that ends itself, and one of the same name at another home', async () => {
    const { fleet, run, places } = await scoutingFleet();
    await fleet.deploy(scout(), 'b');
    const copy = await run('const copy = ctx.clone("c"); ctx.dispose(); copy');
    await fleet.post('removals', { name: 'scout', to: 'b' });
    await fleet.pass(MINUTE);
    expect([places(), places(copy)]).toEqual([[], ['c']]);
  });
});

test.each(['a', 'b'])('a move goes on after a read has failed on %s', async (name) => {
  const { fleet, call, places } = await scoutingFleet(null);
  await fleet.install(fleet.device('a'), scout());
  const { disk } = fleet.device(name);
  disk.get = () => {
    delete disk.get;
    return Promise.reject(new Error('I/O error'));
  };
  await call('go', { to: 'b' });
  await fleet.pass(MINUTE);
  expect([places(), fleet.device(name).log]).toEqual([['b'], expect.stringContaining('I/O error')]);
});
