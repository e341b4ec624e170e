// The real gateway, devices and bundle on a virtual clock, with each device behind its own line at 19,200 baud.
import { giveOrder } from '../../gateway/core/devices/orders.ts';
import { matches } from '../../runtime/authoring/query.ts';
import { SerialLink } from '../../test/support/links.ts';
import { OperatedFleet } from '../../test/support/operated-fleet.ts';
import { shipped } from '../../test/support/travelling.ts';

const NODES = ['north', 'east', 'south'];
const RECORDS = 500;
const KINDS = ['pump', 'hose', 'tent', 'filter', 'generator', 'radio', 'stretcher', 'lamp', 'tank', 'boat'];
const HOUR = 3_600_000;
const QUERY = {
  and: [{ or: ['pump', 'generator'].map((is) => ({ field: 'kind', is })) }, { field: 'stock', atLeast: 95 }],
};

/** Bytes on all three lines, both ways, and seconds: to fetch the catalogues, and for a first search and a later one. */
export async function catalogFigures() {
  const devices = Object.fromEntries(NODES.map((node) => [node, 'visitors=catalog-search']));
  const fleet = await OperatedFleet.of(devices, { Link: SerialLink, faults: { baud: 19_200 } });
  await fleet.deploy(await shipped('catalog-search'), 'gateway', {
    probation: 0,
  });
  for (const device of fleet.devices) await stock(fleet, device);

  const measure = async (work) => {
    const bytesSoFar = () => Object.values(fleet.links).reduce((sum, link) => sum + link.bytes, 0);
    const [bytes, start] = [bytesSoFar(), fleet.now];
    const found = await work();
    const seconds = (fleet.now - start) / 1000;
    await fleet.pass(5000);
    return { found, seconds, bytes: bytesSoFar() - bytes };
  };
  const ask = async () =>
    (await fleet.gateway.call('catalog-search@gateway', 'search', { query: QUERY, nodes: NODES }, {}, HOUR)).matches
      .length;
  const figures = {
    fetching: await measure(() => fetchAll(fleet)),
    first: await measure(ask),
    later: await measure(ask),
  };
  if (new Set(Object.values(figures).map(({ found }) => found)).size > 1)
    throw new Error('the two ways found different records.');
  return figures;
}

async function stock({ random }, device) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  for (let number = 0; number < RECORDS; number++) {
    const kind = pick(KINDS);
    const value = {
      kind,
      name: `${pick(['Light', 'Heavy', 'Field', 'Spare'])} ${kind}, model ${Math.floor(random() * 9000)}`,
      stock: Math.floor(random() * 100),
      shelf: `${pick([...'ABCDEF'])}${Math.floor(random() * 40)}`,
    };
    await device.call(`node@${device.name}`, 'space', {
      verb: 'put',
      key: `catalog/${number}`,
      value,
      access: { read: ['*'] },
    });
  }
}

/** From all three at once, a page at a time, as `midge space ls` does. */
async function fetchAll(fleet) {
  const { gateway } = fleet;
  const fetchOne = async (node) => {
    const items = [];
    for (let page; page?.length !== 0; items.push(...page)) {
      const args = { verb: 'list', prefix: 'catalog/', after: items.at(-1)?.key };
      page = (await giveOrder(gateway.up, { node, action: 'space', args }, { wait: HOUR })).result;
    }
    return items;
  };
  const catalogs = await fleet.run(Promise.all(NODES.map(fetchOne)));
  return catalogs.flat().filter(({ value }) => matches(QUERY, value)).length;
}
