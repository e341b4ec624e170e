import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines } from '../support/command.ts';
import { Site } from '../support/site.ts';

const SCOUT = `state: { count: 0, other: 1 }, actions: { add: (ctx) => [ctx.here(), ++ctx.state.count], get: (ctx) => ctx.space.get('k') }`;

function multipart(parts) {
  const pieces = Object.entries(parts).flatMap(([type, body]) => [
    `--edge\r\nContent-Type: application/agent-${type}\r\n\r\n`,
    body,
    '\r\n',
  ]);
  return Buffer.concat([...pieces, '--edge--\r\n'].map((piece) => Buffer.from(piece)));
}

test('an operator moves, clones and recalls an agent, and posts one over HTTP', async () => {
  const site = new Site();
  await site.gateway('--visitors', 'root');
  const link = ['--mqtt', site.addresses.mqtt];
  await Promise.all([site.connectedDevice('pi', ...link), site.connectedDevice('shy', ...link, '--visitors', 'none')]);
  await site.say('label', 'shy', 'visitors=scout');
  const bundle = site.sign(SCOUT, { name: 'scout', grants: ['move', 'spawn', 'space'] });
  await site.deploy('pi', bundle, { probation: 0 });

  expect(await site.say('agent', 'move', 'scout@pi', 'gateway')).toBe('scout@pi is on gateway.');
  await Promise.all([
    site.say('space', 'put', 'gateway', 'k', '{"a":1}', '--read', 'scout@*'),
    site.refuses(/did not reach shy: shy refused: shy takes no visitors/, 'agent', 'move', 'scout@pi', 'shy'),
    site.refuses(/no agent "scuot@pi"/, 'agent', 'recall', 'scuot@pi'),
  ]);
  expect([await site.call('scout@pi', 'add'), await site.call('scout@pi', 'get')]).toEqual([['gateway', 1], { a: 1 }]);
  const [clone, listing, items] = await Promise.all([
    site.say('agent', 'clone', 'scout@pi', 'pi'),
    site.say('ls'),
    site.say('space', 'ls', 'gateway'),
  ]);
  expect([listing, items]).toEqual([expect.stringContaining('scout@pi on gateway'), 'k  ops@gateway  {"a":1}']);
  expect(await site.call(clone.split(' ')[0], 'add')).toEqual(['pi', 2]);
  expect(await site.say('agent', 'recall', 'scout@pi')).toBe('scout@pi is on pi.');
  const route = jsonLines(await site.say('agent', 'route', 'scout@pi', '--json'));
  expect(route.map(({ event, to }) => `${event} ${to}`)).toEqual(['arrived gateway', 'failed shy', 'arrived pi']);

  const authorization = `Bearer ${readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim()}`;
  const request = (path, { type, ...options } = {}) =>
    fetch(site.addresses.url + path, { ...options, headers: { authorization, ...(type && { 'content-type': type }) } });
  const post = (body, type = 'application/agent; boundary=edge', query = '') =>
    request(`/v1/agents${query}`, { method: 'POST', body, type });
  const parts = { attributes: '{"name":"posted","to":"pi","hops":3}', code: bundle, state: '{"count":41}' };
  const created = await post(multipart(parts));
  const home = created.headers.get('location');
  expect([created.status, home]).toEqual([201, '/v1/agents/posted@gateway']);
  expect(await created.json()).toMatchObject({ owner: 'owner', place: 'pi', limits: { hops: 3 } });
  expect((await request(home, { redirect: 'manual' })).headers.get('location')).toBe(
    '/v1/nodes/pi/agents/posted@gateway',
  );
  expect((await (await request(home)).json()).result.state).toEqual({ count: 41, other: 1 });
  await request(`${home}/recall`, { method: 'POST' });
  await request(`${home}/stop`, { method: 'POST' });
  expect(await (await request(`${home}/status`)).json()).toMatchObject({
    place: 'gateway',
    status: { phase: 'stopped' },
  });
  expect((await (await post(bundle, 'application/cose', '?to=pi')).json()).address).toMatch(/^scout-\w{8}@gateway$/);

  const refusals = [
    [multipart(parts), /posted@gateway already/],
    [multipart({ state: '{}' }), /no part of type application\/agent-code/],
    [multipart({ code: bundle, stat: '{}' }), /Did you mean "application\/agent-state"/],
    [multipart({ code: bundle, state: '{' }), /state part: invalid JSON/],
    [multipart({ code: bundle, state: '{"a":1,"a":2}' }), /state part: .*twice/],
    [multipart({ code: bundle.subarray(1) }), /bundle/],
    [multipart(parts).subarray(0, 200), /parts cannot be read/],
    ['', /parts cannot be read/],
  ];
  for (const [body, reason] of refusals) expect((await (await post(body)).json()).message).toMatch(reason);
});
