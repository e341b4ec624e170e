import { expect, test, vi } from 'vitest';
import { gatewayRoutes } from '../../gateway/core/routes/index.ts';
import { bridgeFeature } from '../../gateway/features/bridge/feature.ts';
import { parseBridgeSettings } from '../../gateway/features/bridge/settings.ts';
import { FEATURES } from '../../gateway/features/index.ts';
import { route } from '../../runtime/node/api/route.ts';
import { PacketLink } from '../support/links.ts';
import { sign, World } from '../support/world.ts';

/** A world whose gateway has these features alone, and one device. */
function worldWith(features) {
  const world = new World();
  world.gatewayFeatures = features;
  new PacketLink(world, world.addDevice('a'));
  return world;
}

test('a gateway with no features carries messages to a device and back', async () => {
  const world = await worldWith([]).start();
  await world.install(world.devices[0], sign('actions: { ping: () => "pong" }'));
  expect(await world.gateway.call('probe@a', 'ping')).toBe('pong');
});

test("a feature hears the fleet's events and adds a route", async () => {
  const visits = {
    name: 'visits',
    open({ fleet }) {
      const online = [];
      fleet.changed.on(({ name, presence }) => presence && online.push(name));
      return { routes: () => [route('GET', '/v1/visits', 'read', {}, () => online)] };
    },
  };
  const world = await worldWith([visits]).start();
  const { handle } = gatewayRoutes(world.gateway.up).find(({ path }) => path === '/v1/visits');
  expect(handle({}, {})).toEqual(['a']);
});

test('if a feature fails to open, those before it are closed, last first', async () => {
  const closed = [];
  const closing = (name) => ({ name, open: () => ({ close: () => void closed.push(name) }) });
  const broken = { name: 'broken', open: () => Promise.reject(new Error('no port')) };
  await expect(worldWith([closing('first'), closing('second'), broken]).start()).rejects.toThrow('no port');
  expect(closed).toEqual(['second', 'first']);
});

test.each([
  ['start', { start: () => Promise.reject(new Error('no port')) }],
  [
    'start and to close',
    { start: () => Promise.reject(new Error('no port')), close: () => Promise.reject(new Error('stuck')) },
  ],
])('if a feature fails to %s, the node is closed too, and the first error is thrown', async (_, parts) => {
  let closeNode: unknown;
  const open = ({ node }) => {
    closeNode = vi.spyOn(node, 'close');
    return parts;
  };
  await expect(worldWith([{ name: 'broken', open }]).start()).rejects.toThrow('no port');
  expect(closeNode).toHaveBeenCalledOnce();
});

test("the directory refuses to open before the bridge, since it would erase the peers' registrations", async () => {
  const world = worldWith([...FEATURES.filter((feature) => feature !== bridgeFeature), bridgeFeature]);
  world.gatewayOptions = {
    bridge: parseBridgeSettings({ kqml: { port: 0, peers: { lab: { from: ['127.0.0.1'] } } } }, '.'),
  };
  await expect(world.start()).rejects.toThrow('the feature "bridge" is not open');
});
