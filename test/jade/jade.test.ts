import { expect, test } from 'vitest';
import { launch } from '../support/command.ts';
import { BridgedSite } from '../support/peers.ts';
import { plugIn, program } from '../support/programs.ts';
import { freePort } from '../support/site.ts';
import { jadeArguments } from './command.js';

const SENSOR = [
  'bidding, roles, topic',
  `state: { level: 0 },
  ...roles(levels, bidding({ bid: (ctx) => String(ctx.state.level - 5), perform: () => 'hauled by the handheld' }),
    { on: { 'query-ref': (ctx, message) => ctx.reply(message, 'inform', message.content === 'text' ? TEXT : message.content) } }),
  actions: { set(ctx, { level }) { ctx.state.level = level; levels.changed(ctx); return { level }; } }`,
  { name: 'sensor', services: ['haul'], accept: ['operators', 'buyer@gateway', '*@alpha'] },
  `const levels = topic({ read: (ctx) => ctx.state.level }), TEXT = ${JSON.stringify(' "café" 温 🌡\r\n\\')};`,
];
const BUYER = [
  'contractNet, request',
  `actions: {
    async buy(ctx) {
      const found = [...(await ctx.find({ type: 'haul' })), ...(await ctx.find({ type: 'haul', platform: 'alpha' }))];
      const choose = (bids) => bids.sort((a, b) => a.content - b.content)[0];
      const awards = await contractNet(ctx, found.map(({ agent }) => agent), 'haul', { choose });
      return { found, results: awards.map(({ result }) => result) };
    },
    lose: (ctx) => request(ctx, 'nobody@alpha', 'hello').catch(({ code }) => code),
  }`,
  { name: 'buyer', grants: ['send:*'] },
];

test('JADE and a serial handheld work together', { timeout: 180_000 }, async () => {
  if (!process.env.JADE_JAR) throw new Error("Set JADE_JAR to the path of JADE's jar. See docs/bridges.md.");
  const site = new BridgedSite();
  const [near, far, httpPort] = [site.path('near'), site.path('far'), await freePort()];
  await plugIn(near, far);
  const fipa = { port: 0, peers: { alpha: { url: `http://127.0.0.1:${httpPort}/acc` } } };
  await site.bridge({ platform: 'midge', fipa }, '--serial', near);
  await site.connectedDevice('palm-1', '--serial', far, '--profile', 'palm');
  await site.deploy('palm-1', await site.build(...SENSOR));
  await site.deploy('gateway', await site.build(...BUYER));

  const args = jadeArguments('trial', 'alpha', await freePort(), httpPort, 'midge', site.addresses.fipa);
  const jade = launch(program('java', 'default-jdk-headless'), args, { cwd: site.home });
  await jade.printed(/^trial contract: .*\n/m);
  expect(
    Object.fromEntries([...jade.output.stdout.matchAll(/^trial (\w+): (.*)$/gm)].map((line) => line.slice(1))),
  ).toEqual({
    request: 'sensor.palm-1@midge {"level":7}',
    text: 'true',
    bytes: '[0, 13, 10, -1]',
    unknown: 'ams@midge nobody@midge',
    subscription: 'AGREE 7 8',
    search: 'sensor.palm-1@midge',
    ams: '3',
    lease: 'true',
    registered: 'probe@alpha true',
    lapsed: 'probe@alpha false',
    bids: '[3, 5]',
    contract: 'hauled by the handheld',
  });

  expect(await site.call('buyer@gateway', 'buy')).toEqual({
    found: [
      { agent: 'sensor@palm-1', services: [{ name: 'sensor', type: 'haul' }] },
      { agent: 'seller@alpha', services: [{ name: 'by road', type: 'haul' }] },
    ],
    results: ['hauled by the handheld'],
  });
  await site.call('sensor@palm-1', 'set', { level: 14 });
  expect((await site.call('buyer@gateway', 'buy')).results).toEqual(['hauled by JADE']);
  expect(await site.call('buyer@gateway', 'lose')).toBe('not-found');
});

test('any name that JADE allows can ask and be asked, in any case', { timeout: 180_000 }, async () => {
  const names = {
    'Book%20Buyer%202': 'Book Buyer 2',
    '2nd': '2nd',
    '#1': '#1',
    '-x': '-x',
    'a(b)': 'a(b)',
    'say%20"hi"': 'say "hi"',
    'R&D%20<lab>': 'R&D <lab>',
    'a&b;': 'a&b;',
    'me%40home': 'me@home',
    '50%2520': '50%20',
    'c:\\d': 'c:\\d',
    José: 'José',
    丁温: '丁温',
  };
  const [site, httpPort] = [new BridgedSite(), await freePort()];
  const peers = { 'Old%20Town': { url: `http://127.0.0.1:${httpPort}/acc` } };
  await site.bridge({ platform: 'midge', fipa: { port: 0, peers } });
  await site.connectedDevice('palm-1', '--mqtt', site.addresses.mqtt);
  const shop = `on: { request: (ctx, message) => ctx.reply(message, 'inform', message.sender) },
    actions: { ask: (ctx, { to }) => ctx.request(to, 'who?') }`;
  const manifest = { name: 'shop', accept: ['operators', '*@Old%20Town'], grants: ['send:*'] };
  await site.deploy('palm-1', site.sign(shop, manifest));

  const args = jadeArguments('names', 'Old Town', await freePort(), httpPort, 'MIDGE', site.addresses.fipa);
  const jade = launch(program('java', 'default-jdk-headless'), args, { cwd: site.home });
  const known = () =>
    [...jade.output.stdout.matchAll(/^known as (.*)\n/gm)].map(([, text]) => String(Buffer.from(text, 'base64')));
  const addresses = Object.keys(names).map((name) => `${name}@Old%20Town`);
  await expect.poll(known, { timeout: 60_000 }).toHaveLength(addresses.length);
  expect(known().sort()).toEqual(addresses.sort());
  for (const [name, own] of Object.entries(names))
    expect(await site.call('shop@palm-1', 'ask', { to: `${name.toUpperCase()}@Old%20Town` })).toBe(own);
});
