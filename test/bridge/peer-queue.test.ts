import { expect, test } from 'vitest';
import { PeerExchange } from '../../gateway/features/bridge/peer-exchange.ts';
import { unpack } from '../../runtime/acl/cbor-form.ts';
import { DAY } from '../../runtime/base/units.ts';
import { viewOf } from '../../runtime/encoding/bytes.ts';
import { World } from '../support/world.ts';

async function exchangeWith({ gateway }, peers) {
  const exchange = new PeerExchange(gateway.up.node, gateway.up.fleet, peers, DAY);
  await gateway.world.run(exchange.restore());
  exchange.returnOrphans();
  return exchange;
}

test('after a restart a peer gets what waited for it, and what waited for a removed peer goes back', async () => {
  const world = await new World().start();
  const { gateway } = world;
  const send = (to, content) =>
    world.run(gateway.node.operator.send({ performative: 'inform', receivers: [to], content }));
  const rows = () => gateway.disk.range('gateway', 'bridge-out/', '', 10);
  await exchangeWith(world, ['a', 'b']);
  const firstRun = gateway.node.run;
  await send('x@a', 'first');
  await send('x@b', 'lost');
  await world.pass(1000);
  const [[key, row]] = await rows();
  expect([key, viewOf(row).getUint32(0), unpack(row.subarray(12)).message.content]).toEqual([
    'bridge-out/61/00000000001',
    firstRun,
    'first',
  ]);

  await gateway.reboot();
  const exchange = await exchangeWith(world, ['a']);
  await send('x@a', 'second');
  const sent = [];
  exchange.queueOf('a').open({
    maxInFlight: 1,
    send: async ({ content }, { run, number }) => void sent.push([content, run, number]),
  });
  await world.pass(1000);
  expect(sent).toEqual([
    ['first', firstRun, 1],
    ['second', gateway.node.run, 2],
  ]);
  expect(await gateway.inbox()).toMatchObject([
    { sender: 'x@b', content: { code: 'not-found', message: 'b is no longer a peer of the gateway.' } },
  ]);
  expect(await rows()).toEqual([]);
});
