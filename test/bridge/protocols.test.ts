import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compile } from '../../cli/building/compile.ts';
import { signBundle } from '../../runtime/bundle/bundle.ts';
import { parseSl, writeSl } from '../../runtime/fipa/sl.ts';
import { SEEDED, text } from '../support/arbitraries.ts';
import { writeAgent } from '../support/command.ts';
import { ROOT_SECRET, World } from '../support/world.ts';

const SELLER = [
  `state: { level: 0, done: [] },
  ...roles(when, levels,
    bidding({ bid: (ctx) => ctx.config.price, perform: (ctx, cfp, price) => ctx.state.done.push(cfp.content) && price }),
    considering((ctx, { content }) => content > 10),
    answering('query-ref', { perform: (ctx) => ctx.state }),
    answering('query-if', { perform: (ctx, { content }) => ctx.state.level === content }),
    answering('request', {
      refuses: (ctx, { content }) => (content < 0 ? 'too soon' : undefined),
      perform: (ctx, { content }) => new Promise((done) => setTimeout(() => done('slept'), content)),
    })),
  actions: { set(ctx, { level }) { ctx.state.level = level; when.check(ctx); levels.changed(ctx); } }`,
  `import { answering, awaiting, bidding, considering, roles, topic } from 'midge-agents';
  const levels = topic({ read: (ctx) => ctx.state.level });
  const when = awaiting({ holds: (ctx, { content }) => ctx.state.level >= content, perform: (ctx) => ctx.state.level });`,
];
const BUYER = [
  `state: { heard: [] },
  on: { propose: midge.rejectLate, inform(ctx, { content }) { ctx.state.heard.push(content); } },
  actions: {
    use: async (ctx, { name, args }) => midge[name](ctx, ...args).then?.(undefined, ({ code }) => ({ code })),
    heard: (ctx) => ctx.state.heard,
    buy: (ctx, { bidders }) => midge.contractNet(ctx, bidders, 'haul', {
      timeout: 5000, choose: (all) => all.sort((a, b) => a.content - b.content)[0],
    }).then((awards) => awards.map(({ proposal, result }) => [proposal.sender, result])),
  }`,
  `import * as midge from 'midge-agents';`,
];

/** @param isOffline puts it on a device that has never learnt the time */
async function market(isOffline = false) {
  const world = new World();
  const box = isOffline ? world.addDevice('pi') : world.gateway;
  await world.start();
  const at = (name) => `${name}@${box.node.services.node}`;
  const install = async ([definition, preamble], manifest) => {
    const { code } = await compile(writeAgent(definition, {}, preamble));
    await world.install(box, signBundle({ version: '1.0.0', memory: '512KiB', ...manifest }, code, ROOT_SECRET));
  };
  for (const [name, config] of Object.entries({ cheap: { price: 3 }, dear: { price: 9 }, idle: {} }))
    await install(SELLER, { name, config });
  await install([`on: { cfp() {} }`], { name: 'mute' });
  await install(BUYER, { name: 'buyer', grants: ['send:*'] });
  const use = (name, ...args) => box.call(at('buyer'), 'use', { name, args: ['cheap', ...args] });
  const begin = async (name, ...args) => {
    const content = { action: 'use', args: { name, args: ['cheap', ...args] } };
    await world.run(box.node.operator.send({ performative: 'request', receivers: [at('buyer')], content }));
    await world.pass(100);
  };
  const set = (level) => box.call(at('cheap'), 'set', { level });
  const outcomes = async () => world.pass(100).then(async () => (await box.inbox()).map(({ content }) => content));
  return { world, gateway: world.gateway, use, begin, set, outcomes };
}

test('request, query and propose, with deadlines and cancel', async () => {
  const { use, begin, outcomes } = await market();
  expect(await use('request', 1000)).toBe('slept');
  expect(await use('request', -1)).toEqual({ code: 'refuse' });
  expect(await use('request', 9000, { timeout: 1000 })).toEqual({ code: 'timeout' });
  expect(await use('query', 'all')).toMatchObject({ level: 0 });
  expect([await use('queryIf', 0), await use('queryIf', 1)]).toEqual([true, false]);
  expect([await use('propose', 11), await use('propose', 9)]).toEqual([true, false]);
  await begin('request', 20_000, { conversationId: 'slow' });
  await use('cancel', 'slow');
  expect(await outcomes()).toEqual([{ code: 'interrupted' }]);
});

test.each([false, true])(
  'request-when waits for its condition, but not past its deadline or a cancel (%#)',
  async (isOffline) => {
    const { world, use, begin, set, outcomes } = await market(isOffline);
    await begin('requestWhen', 5);
    await begin('requestWhen', 6, { conversationId: 'dropped' });
    await begin('requestWhen', 7, { timeout: 2000 });
    await use('cancel', 'dropped');
    await set(4);
    await world.pass(5000);
    await set(8);
    expect(await outcomes()).toEqual([{ code: 'interrupted' }, { code: expect.stringMatching(/timeout|expired/) }, 8]);
    expect((await use('query', 'all')).requestsWhen).toEqual([]);
  },
);

test('a subscription runs until it is cancelled', async () => {
  const { gateway, use, set } = await market();
  await use('subscribe', {}, { conversationId: 'levels' });
  await set(1);
  await use('cancel', 'levels');
  await set(2);
  expect(await gateway.call('buyer@gateway', 'heard')).toEqual([0, 1]);
});

test('a contract net goes to the best bid, whoever refuses, is silent or is missing', async () => {
  const { gateway } = await market();
  const bidders = ['dear', 'idle', 'mute', 'missing', 'cheap'];
  expect(await gateway.call('buyer@gateway', 'buy', { bidders })).toEqual([['cheap@gateway', 3]]);
  const stateOf = (name) => gateway.call('buyer@gateway', 'use', { name: 'query', args: [name, 'all'] });
  expect(await stateOf('cheap')).toMatchObject({ done: ['haul'], bids: [] });
  expect(await stateOf('dear')).toMatchObject({ done: [], bids: [] });
});

test('a bundle holds only the helpers that it imports', async () => {
  const codeWith = async (name) =>
    (await compile(writeAgent(`actions: { go: ${name} }`, {}, `import { ${name} } from 'midge-agents';`))).code;
  expect(await codeWith('query')).toMatch(/fipa-query/);
  expect(await codeWith('query')).not.toMatch(/contract-net|request-when|bids|SyntaxError/);
  expect(await codeWith('parseSl')).not.toMatch(/fipa-|writeExpression/);
});

test('any SL term comes back the same', () => {
  const { term } = fc.letrec((tie) => ({
    term: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(
        text,
        fc.integer(),
        fc.boolean(),
        fc.constantFrom(0.25, 1e21, 'true', '12', ':a', 'a\\', { $word: '?x' }),
      ),
      fc.array(tie('term')),
      fc.record({ $: fc.constant('frame'), a: tie('term'), 'b-c': tie('term') }, { noNullPrototype: true }),
    ),
  }));
  fc.assert(
    fc.property(term, (original) => void expect(parseSl(writeSl(original))).toEqual(original)),
    SEEDED,
  );
  expect(writeSl([['=', { $word: '?x' }, 'two words']])).toBe('((= ?x "two words"))');
  expect(() => writeSl({ $: 'a) (b', c: 1 })).toThrow(/an SL term is/);
});
