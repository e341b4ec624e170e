import fc from 'fast-check';
import { expect, test } from 'vitest';
import { acceptedAs } from '../../gateway/features/fipa-platform/any-case.ts';
import { isAddress, nodeOf } from '../../runtime/acl/address.ts';
import { readPost, writePost } from '../../runtime/fipa/http-form.ts';
import { readKqml, writeKqml } from '../../runtime/fipa/kqml-form.ts';
import { addressFrom, fipaNameOf } from '../../runtime/fipa/names.ts';
import { parseSl, writeSl } from '../../runtime/fipa/sl.ts';
import { BridgedSite, FipaPeer, post } from '../support/peers.ts';

test('any FIPA name is an address on its platform, and comes back the same', () => {
  const unit = fc.constantFrom(...'aF2 @%\t\u00a0\u200d"é温', '%20', '🌡');
  const holds = (local) => {
    const address = addressFrom(`${local}@alpha`);
    expect([isAddress(address), nodeOf(address), fipaNameOf(address)]).toEqual([true, 'alpha', `${local}@alpha`]);
  };
  fc.assert(fc.property(fc.string({ unit, minLength: 1, maxLength: 12 }), holds), { seed: 1, numRuns: 500 });
});

test.each(['fipa-string', 'fipa-xml', 'fipa-bits'])('%s carries a name as its platform spells it', (form) => {
  const message = { performative: 'inform', sender: 'a%40b@alpha', receivers: ['Book%20Buyer%202@alpha'] };
  const request = writePost(message, { url: new URL('http://alpha/acc'), form });
  expect(String(Buffer.from(request))).not.toContain('%');
  expect(readPost(request)).toEqual({ message, intended: message.receivers });
  expect(readKqml(writeKqml(message, { sender: 'alpha' }), { sender: 'alpha', receiver: 'alpha' })).toEqual(message);
});

test.each([
  ['BUYER@alpha', ['operators', 'buyer@alpha'], 'buyer@alpha'],
  ['book%20buyer%202@alpha', ['Book*Buyer*@*'], 'Book%20Buyer%202@alpha'],
  ['Buyer@alpha', ['buyer@alpha', '*'], 'Buyer@alpha'],
  ['seller@alpha', ['buyer@alpha', 'seller@beta'], undefined],
])('%s is taken by %j as %s', (sender, rules, spelling) => {
  expect(acceptedAs(sender, rules)).toBe(spelling);
});

test("a FIPA peer's names are the same in any case, in both directions", async () => {
  const [site, alpha] = [new BridgedSite(), await new FipaPeer().listen()];
  const settings = { platform: 'midge', fipa: { port: 0, peers: { alpha: { url: alpha.url } } } };
  const gateway = await site.bridge(settings);
  await site.connectedDevice('Palm-1', '--mqtt', site.addresses.mqtt);
  const shop = `state: { answers: [] },
    on: { request: (ctx, message) => ctx.reply(message, 'inform', message.sender) },
    actions: { ask(ctx) { ctx.request('SELLER@alpha', 'price?', { timeout: 120000 }).then((price) => ctx.state.answers.push(price)); },
      answers: (ctx) => ctx.state.answers }`;
  const manifest = {
    name: 'shop',
    accept: ['operators', 'book%20buyer%202@alpha'],
    grants: ['send:*'],
    services: ['books'],
  };
  await site.deploy('Palm-1', site.sign(shop, manifest));
  const ask = async (to, content) => {
    await post(site.addresses.fipa, {
      performative: 'request',
      sender: 'Book%20Buyer%202@ALPHA',
      receivers: [to],
      content,
    });
    return (await alpha.next()).content;
  };
  expect(await ask('SHOP.palm-1@MIDGE', 'hello')).toBe('book%20buyer%202@alpha');

  const df = (call) => ask('DF@midge', writeSl([['action', 'df', call]]));
  const self = { $: 'df-agent-description', name: { $: 'agent-identifier', name: 'Book Buyer 2@alpha' } };
  expect(parseSl(await df(['register', self]))[0][0]).toBe('done');
  const found = parseSl(await df(['search', ['df-agent-description'], { $: 'search-constraints', 'max-results': -1 }]));
  expect(found[0][2].slice(1).map(({ name }) => name.name)).toEqual(['shop.Palm-1@midge', 'Book Buyer 2@alpha']);

  await site.call('shop@Palm-1', 'ask');
  const { replyWith } = await alpha.next();
  await gateway.kill('SIGTERM');
  await site.bridge(settings);
  const answer = {
    performative: 'inform',
    sender: 'seller@alpha',
    receivers: ['shop.palm-1@midge'],
    inReplyTo: replyWith,
  };
  await post(site.addresses.fipa, { ...answer, content: '5' });
  expect(await site.call('shop@Palm-1', 'answers')).toEqual(['5']);
});
