import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { pack, unpack } from '../../runtime/acl/cbor-form.ts';
import { PALM } from '../../runtime/base/profiles.ts';
import { SEEDED } from '../support/arbitraries.ts';
import { PacketLink } from '../support/links.ts';
import { sign, World } from '../support/world.ts';

test('any request to the AMS or the DF gets an answer that can be stored', async () => {
  const world = await new World().start();
  const { node } = world.gateway.up;
  const answers = [];
  node.router.nodes.set('alpha', ({ bytes }) => answers.push(unpack(bytes).message));
  const word = fc.constantFrom(
    'a',
    '1',
    '1e999',
    '?x"',
    '#a',
    '#1"🌡',
    '#2"🌡',
    '"é"',
    '()',
    'set',
    '20300101T000000000Z',
  );
  const slot = fc.constantFrom(':services', ':type', ':constructor', ':toString', ':lease-time', ':max-results');
  const { term, slots } = fc.letrec((tie) => ({
    term: fc.oneof(
      { maxDepth: 3 },
      word,
      fc.tuple(word, tie('slots')).map((parts) => `(${parts.join(' ')})`),
    ),
    slots: fc.array(fc.tuple(slot, tie('term')), { maxLength: 2 }).map((pairs) => pairs.flat().join(' ')),
  }));
  const name = fc.constantFrom('', ':name (agent-identifier :name a@alpha)');
  const call = fc.constantFrom('register', 'modify', 'search', 'search', 'get-description');
  const isAnswered = (to, act, named, described, rest) => {
    const content = `((action x (${act} (${to}-agent-description ${named} ${described}) ${rest})))`;
    node.router.deliver(pack({ performative: 'request', sender: 'a@alpha', receivers: [`${to}@gateway`], content }));
    return answers.splice(0).length === 1;
  };
  fc.assert(fc.property(fc.constantFrom('ams', 'df'), call, name, slots, term, isAnswered), {
    ...SEEDED,
    numRuns: 2000,
  });
});

test('results that a palm could not take are a failure, and not silence', async () => {
  const world = new World();
  const palm = world.addDevice('palm', { profile: PALM });
  new PacketLink(world, palm);
  await world.start();
  const finder = `actions: { find: (ctx, search) => ctx.find(search).then(({ length }) => length, ({ code }) => code) }`;
  await world.install(palm, sign(finder, { grants: ['send:df@gateway'] }));
  for (const sender of ['a@gateway', 'b@gateway']) {
    const services = `(set (service-description :name ${'x'.repeat(3000)}))`;
    const content = `((action df (register (df-agent-description :name (agent-identifier :name ${sender}) :services ${services}))))`;
    world.gateway.node.router.deliver(pack({ performative: 'request', sender, receivers: ['df@gateway'], content }));
  }
  expect(await palm.call('probe@palm', 'find', {})).toBe('too-large');
  expect(await palm.call('probe@palm', 'find', { limit: 1 })).toBe(1);
});

async function directoryWithPeer() {
  const world = await new World().start();
  const { node } = world.gateway.up;
  const answers = [];
  for (const peer of ['alpha', 'beta']) node.router.nodes.set(peer, (parcel) => answers.push(parcel.message));
  const say = (sender, performative, content, fields) => {
    node.router.deliver(pack({ performative, sender, receivers: ['df@gateway'], content, ...fields }));
    return answers.splice(0);
  };
  const register = (sender, slots = '') =>
    say(
      sender,
      'request',
      `((action df (register (df-agent-description :name (agent-identifier :name ${sender}) ${slots}))))`,
    );
  return { world, say, register };
}
const EVERYONE = '(action df (search (df-agent-description) (search-constraints :max-results -1)))';
const NEWS = `((iota ?x (result ${EVERYONE} ?x)))`;

test('a peer does not see the registration of an agent that does not accept it, or of another peer', async () => {
  const { say, register } = await directoryWithPeer();
  register('hidden@gateway');
  expect(say('a@alpha', 'subscribe', NEWS)).toEqual([]);
  expect(register('rival@beta').map(({ receivers }) => receivers)).toEqual([['rival@beta']]);
  register('b@alpha');
  const [{ content }] = say('a@alpha', 'request', `(${EVERYONE})`);
  expect(content.match(/\w+@\w+/g)).toEqual(['b@alpha']);
});

test('results too large for one message fail a search, and come to a subscriber one by one', async () => {
  const { say, register } = await directoryWithPeer();
  for (let n = 0; n < 80; n++) register(`a${n}@alpha`, `:note ${'x'.repeat(15_000)}`);
  expect(say('a@alpha', 'request', `(${EVERYONE})`)).toMatchObject([{ performative: 'failure' }]);
  expect(say('a@alpha', 'subscribe', NEWS)).toHaveLength(80);
});

test('a subscription is stored without its parameters', async () => {
  const { world, say } = await directoryWithPeer();
  const { journal } = world.gateway.up.node.services;
  const put = vi.spyOn(journal, 'put');
  say('a@alpha', 'subscribe', NEWS, { params: { padding: 'x'.repeat(500_000) } });
  expect(put.mock.calls.find(([key]) => key.startsWith('df-subscription/'))[1].length).toBeLessThan(1000);
});

test('templates and descriptions that would take long to match are refused', async () => {
  const { say, register } = await directoryWithPeer();
  const services = (count) => `:services (set ${'a '.repeat(count)})`;
  const wide = (content) => content.replace('(df-agent-description', `$& ${services(200)}`);
  const answers = [
    register('a@alpha', services(2000)),
    say('a@alpha', 'request', wide(`(${EVERYONE})`)),
    say('a@alpha', 'subscribe', wide(NEWS)),
    say('a@alpha', 'request', { action: 'find', args: { protocols: Array(200).fill('a') } }),
  ];
  expect(answers).toMatchObject(Array(4).fill([{ performative: 'failure' }]));
});
