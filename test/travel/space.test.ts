import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { scout, scoutingFleet } from '../support/travelling.ts';

const WATCHER = 'spaceChanged(ctx, { key, change }) { ctx.state.events.push(change + " " + key); }';

/** `scout@a` and `other@a`, on a palm. */
async function pair() {
  const team = await scoutingFleet(scout({}, WATCHER), { profile: PALM });
  await team.fleet.deploy(scout({}, WATCHER), 'a', { name: 'other' });
  return { ...team, other: (code) => team.run(code, 'other@a'), a: team.fleet.device('a') };
}

describe('the information space', () => {
  test('is part of the turn: a turn sees its own changes, a failed one leaves none, and the rest outlast a power cut', async () => {
    const { run, a, fleet } = await pair();
    await run('ctx.space.put("k/b", 1); ctx.space.put("k/d", new Uint8Array([1])); ctx.space.put("l", 0)');
    await run('ctx.space.take("k/b"); ctx.space.put("k/x", 1); throw new Error("no")');
    const keys = 'ctx.space.list("k/").map(({ key }) => key)';
    expect(await run(`ctx.space.put("k/c", 2); ctx.space.put("k/a", 3); ctx.space.take("k/d"); ${keys}`)).toEqual([
      'k/a',
      'k/b',
      'k/c',
    ]);
    await a.reboot();
    await fleet.pass(5000);
    expect(await run('ctx.space.list("k/", { after: "k/a", limit: 1 })')).toEqual([
      { key: 'k/b', value: 1, owner: 'scout@a' },
    ]);
    expect(await run(keys)).toEqual(['k/a', 'k/b', 'k/c']);
  });

  test('gives each item to one taker, when several try at once', async () => {
    const { run, other, a, fleet } = await pair();
    await run('for (let n = 0; n < 30; n++) ctx.space.put("job/" + n, n, { write: ["local"] })');
    const args =
      'for (const { key } of ctx.space.list("job/", { limit: 1 })) ctx.state.events.push(ctx.space.take(key))';
    const take = { performative: 'request', receivers: ['scout@a', 'other@a'], content: { action: 'run', args } };
    await fleet.run(Promise.all(Array.from({ length: 20 }, () => a.node.operator.send(take))));
    const shares = [await run('ctx.state.events.slice(1)'), await other('ctx.state.events.slice(1)')];
    expect(shares.flat().sort((x, y) => x - y)).toEqual(Array.from({ length: 30 }, (_, n) => n));
    expect(shares.map(({ length }) => length)).not.toContain(0);
  });

  test('keeps to access lists, and a folder guards what is added under it', async () => {
    const { run, other } = await pair();
    await run(
      'ctx.space.put("secret", 1); ctx.space.put("dir/", 2, { read: ["*"] }); ctx.space.put("open", 3, { write: ["other@*"] })',
    );
    expect(
      await other('[ctx.space.get("secret") ?? null, ctx.space.take("secret") ?? null, ctx.space.list("").length]'),
    ).toEqual([null, null, 2]);
    for (const call of ['put("secret", 0)', 'take("dir/")', 'put("dir/x/y", 0)', 'put("open", 0, { read: ["*"] })'])
      expect(await other(`ctx.space.${call}`)).toMatchObject({ code: 'denied' });
    await other('ctx.space.put("open", 4)');
    expect(await run('ctx.space.list("open")')).toEqual([{ key: 'open', value: 4, owner: 'scout@a' }]);
  });

  test('has a quota, of which one agent gets half', async () => {
    const { run, other } = await pair();
    const fill = (prefix) => `for (let n = 0; n < 30; n++) ctx.space.put("${prefix}" + n, "x".repeat(4000))`;
    await run(fill('a'));
    expect(await run(fill('b'))).toMatchObject({ code: 'quota', message: expect.stringContaining('128 KiB') });
    expect(await other(fill('c'))).toBeUndefined();
    expect(await run('ctx.space.put("big", "x".repeat(5000))')).toMatchObject({ code: 'too-large' });
    expect((await run('ctx.space.put("two words", 1)')).message).toMatch(/is not a key/);
  });

  test('tells a watcher of the changes that it may read, through a restart, and of a flood in one notice', async () => {
    const { run, other, events, a, fleet } = await pair();
    await run('ctx.space.watch("w/"); ctx.space.put("w/own", 1)');
    await a.reboot();
    await fleet.pass(5000);
    await other(
      'ctx.space.put("w/private", 1); for (const key of ["w/1", "x"]) ctx.space.put(key, 1, { read: ["*"] }); ctx.space.take("w/1")',
    );
    expect(await events()).toEqual(['create', 'put w/1', 'taken w/1']);
    await other('for (let n = 0; n < 500; n++) ctx.space.put("w/1", n, { read: ["*"] })');
    await other('ctx.space.take("w/1")');
    expect((await events()).slice(3 + 127)).toEqual(['put w/1', 'many w/', 'taken w/1']);
  });

  test('stays behind when its agent moves, needs its grant, and is open to operators', async () => {
    const { run, call, fleet } = await pair();
    await run('ctx.space.put("note", { n: 1 })');
    await call('go', { to: 'b' });
    expect(await run('ctx.space.list("")')).toEqual([]);
    await fleet.post('nodes/:node/space/item', {
      node: 'b',
      key: 'k',
      value: { $bytes: 'AQ==' },
      access: { read: ['scout@a'] },
    });
    expect(await run('ctx.space.get("k")')).toEqual(Uint8Array.of(1));
    const { result } = await fleet.api('DELETE', 'nodes/:node/space/item', { node: 'a', key: 'note' });
    expect(result).toEqual({ key: 'note', value: { n: 1 }, owner: 'scout@a', access: { read: [], write: [] } });
    const token = fleet.gateway.up.tokens.create('ci', ['deploy', 'read'], {});
    await expect(fleet.post('nodes/:node/space/item', { node: 'b', key: 'k', value: 1 }, token)).rejects.toThrow(
      'needs admin',
    );
    await fleet.deploy(scout({ name: 'plain', grants: [] }), 'c');
    expect(await run('ctx.space.get("k")', 'plain@c')).toMatchObject({ code: 'denied' });
  });
});
