import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { MINUTE } from '../support/operated-fleet.ts';
import { scoutingFleet, shipped } from '../support/travelling.ts';

const STOCK = {
  a: { 1: { kind: 'Pump', stock: 3 }, 2: { kind: 'hose', stock: 40 } },
  b: { 'n° 3': { kind: 'pump', stock: 0 }, 4: { kind: 'tent', tags: ['Winter'], stock: 9 } },
  c: { 5: { kind: 'pump', stock: 12 } },
};
const query = {
  and: [
    {
      or: [
        { field: 'kind', is: 'pump' },
        { field: 'tags', contains: 'wint' },
      ],
    },
    { field: 'stock', atLeast: 1 },
  ],
};

async function catalogues() {
  const { fleet, call } = await scoutingFleet(null, { profile: PALM });
  await fleet.deploy(await shipped('catalog-search'), 'gateway', { config: { nodes: ['a', 'b', 'c'] } });
  const ask = (action, args) => call(action, args, 'catalog-search@gateway');
  for (const [node, records] of Object.entries(STOCK))
    for (const [id, record] of Object.entries(records))
      expect(await ask('add', { node, id, record })).toEqual({ done: true });
  const found = async () => (await ask('search', { query })).matches.map(({ node, id }) => `${node} ${id}`);
  return { fleet, ask, found };
}

describe('catalog-search', () => {
  test('brings home the matches from three nodes, and passes over one that is dead', async () => {
    const { fleet, ask, found } = await catalogues();
    expect(await found()).toEqual(['a 1', 'b 4', 'c 5']);
    await fleet.cut('b');
    expect(await ask('search', { query })).toMatchObject({ total: 2, skipped: [{ node: 'b', code: 'unreachable' }] });
    expect((await ask('search', { query: { and: [] } })).message).toMatch(/a query is/);
  });

  test('finds a record that an operator put in the space, whatever its key', async () => {
    const { fleet, found } = await catalogues();
    const item = { key: 'catalog/50%', value: { kind: 'pump', stock: 1 }, access: { read: ['*'] } };
    await fleet.gateway.call('node@c', 'space', { verb: 'put', ...item });
    expect(await found()).toEqual(['a 1', 'b 4', 'c 5', 'c 50%']);
  });

  test('takes requests that come while it is away in turn', async () => {
    const { fleet } = await catalogues();
    for (const args of [{ query }, { query, nodes: ['c'] }])
      await fleet.gateway.ask('catalog-search@gateway', 'search', args, {}, 20);
    await fleet.pass(MINUTE);
    expect((await fleet.gateway.inbox()).map(({ content }) => content.total)).toEqual([3, 1]);
  });

  test('lets administrators, and only them, add, change and delete', async () => {
    const { fleet, ask, found } = await catalogues();
    await ask('change', { node: 'b', id: 'n° 3', record: { stock: 2 } });
    await ask('delete', { node: 'c', id: '5' });
    expect((await ask('delete', { node: 'c', id: '5' })).message).toBe('c has no record "5".');
    await fleet.deploy(await shipped('catalog-search'), 'a', { name: 'mine' });
    const edit = { node: 'a', id: '9', record: { kind: 'pump', stock: 1 } };
    expect(await fleet.device('a').call('mine@a', 'add', edit)).toMatchObject({ code: 'denied' });
    expect((await fleet.gateway.call('mine@a', 'add', edit)).message).toBe('mine@a may not change "catalog/" on a.');
    expect(await found()).toEqual(['a 1', 'b 4', 'b n° 3']);
  });
});

test('an errand goes from a form to the gateway, works on while its phone is away, and comes back', async () => {
  const { fleet, places } = await scoutingFleet(await shipped('errand'));
  const { ui } = fleet.device('a').up;
  const id = ui.begin('errand', 'watch');
  ui.enter(id, 'prefix', 'roads/');
  ui.enter(id, 'minutes', '5');
  await fleet.cut('a');
  ui.submit(id);
  await fleet.pass(1000);
  expect(places('errand@a')).toEqual(['a']);
  await fleet.mend('a');
  expect(places('errand@a')).toEqual(['gateway']);
  fleet.device('a').crash();
  for (const key of ['roads/a3', 'roads/b7']) {
    await fleet.post('nodes/:node/space/item', { node: 'gateway', key, value: 'closed', access: { read: ['*'] } });
    await fleet.pass(20 * MINUTE + 500);
  }
  await fleet.device('a').reboot();
  await fleet.pass(2 * MINUTE);
  expect(
    fleet
      .device('a')
      .up.ui.inbox()
      .map(({ text }) => text),
  ).toEqual(['errand: roads/a3: "closed"\nroads/b7: "closed"']);
  expect(fleet.device('a').up.ui.forms()).toHaveLength(1);
});
