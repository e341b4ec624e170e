import { expect, test } from 'vitest';
import { Audit } from '../../gateway/core/access/audit.ts';
import { digestOf } from '../../gateway/core/access/tokens.ts';
import { gatewayRoutes } from '../../gateway/core/routes/index.ts';
import { FAILS_ITS_TICKS, MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';

const ADD = { performative: 'request', content: { action: 'add' } };
const to = (receiver, fields) => ({ message: { ...ADD, receivers: [receiver], ...fields }, wait: 5000 });

async function twoSites(actions, labels = ['site=north']) {
  const fleet = await OperatedFleet.of({ n1: 'site=north', n2: 'site=north', s1: 'site=south' });
  await fleet.deploy(release('1.0.0'), 'all', { probation: 0 });
  const { token } = await fleet.post('tokens', { name: 'crew', actions, labels });
  return { fleet, token };
}

test('a message to a label has a status for each device', async () => {
  const { fleet } = await twoSites(['read']);
  await fleet.cut('n2');
  const receipts = await fleet.post('broadcasts', {
    message: ADD,
    agent: 'probe',
    to: 'site=north',
    wait: 5000,
    expires: 1000,
  });
  expect(receipts).toMatchObject([
    { device: 'n1', status: 'delivered', reply: { content: 1 } },
    { device: 'n2', status: 'expired' },
  ]);
});

test('a token that may only read is refused by every call that changes anything', async () => {
  const { fleet, token } = await twoSites(['read'], []);
  const changes = gatewayRoutes(fleet.gateway.up).filter(({ method }) => method !== 'GET');
  for (const { method, path } of changes)
    await expect(fleet.api(method, path.slice(4), {}, token)).rejects.toThrow('allows read');
  await expect(fleet.get('audit', {}, token)).rejects.toThrow('needs admin');
  expect((await fleet.get('audit', { limit: 1000 })).filter(({ who }) => who === 'crew')).toHaveLength(changes.length);
});

test('a token for a label touches and sees only the devices that have it', async () => {
  const { fleet, token } = await twoSites(['read', 'send', 'deploy', 'enroll']);
  await fleet.deploy(release('2.0.0'), 'all', {}, token);
  expect(fleet.versions()).toEqual(['2.0.0', '2.0.0', '1.0.0']);
  for (const device of ['s1', 'n1']) await fleet.post('messages', { ...to(`probe@${device}`), wait: 0 });
  await fleet.pass(1000);
  expect([
    (await fleet.get('devices', {}, token)).devices.map(({ name }) => name),
    (await fleet.get('inbox', { limit: 1 }, token)).map(({ message }) => message.sender),
    (await fleet.get('outbox', {}, token)).filter((delivery) => delivery.to.endsWith('@s1')),
    (await fleet.get('rollouts/:id', { id: 1 }, token)).total,
  ]).toEqual([['n1', 'n2'], ['probe@n1'], [], 2]);

  const attempts = [
    () => fleet.deploy(release('3.0.0'), 's1', {}, token),
    () => fleet.deploy(release('3.0.0'), 'site=south', {}, token),
    () => fleet.deploy(release('3.0.0'), 'gateway', {}, token),
    () => fleet.post('messages', to('probe@s1'), token),
    () => fleet.post('messages', to('probe@n1', { replyTo: ['probe@s1'] }), token),
    () => fleet.post('messages', to('node@n1'), token),
    () => fleet.post('rollouts/:id/abort', { id: 1 }, token),
    () => fleet.post('labels', { to: 'n1', set: ['role=vault'] }, token),
    () => fleet.post('devices', { name: 'new', labels: ['role=vault'] }, token),
    () => fleet.post('devices', { name: 's1', replace: true }, token),
    () => fleet.post('nodes/:node/agents/:name/stop', { node: 's1', name: 'probe' }, token),
    () => fleet.get('nodes/:node/logs', { node: 's1' }, token),
    () => fleet.api('DELETE', 'devices/:name', { name: 's1' }, token),
  ];
  for (const attempt of attempts) await expect(attempt(), String(attempt)).rejects.toMatchObject({ code: 'denied' });
});

test('a token outlasts a restart, is not stored, and ends when revoked or expired', async () => {
  const { fleet, token } = await twoSites(['read']);
  const brief = (await fleet.post('tokens', { name: 'brief', actions: ['read'], expires: MINUTE })).token;
  await fleet.gateway.reboot();
  const holders = () => [token, brief].map((secret) => fleet.gateway.up.callerWith(digestOf(secret))?.name);
  expect(holders()).toEqual(['crew', 'brief']);
  const stored = (await fleet.gateway.disk.range('gateway', '', '', 1e6))
    .map(([key, row]) => key + Buffer.from(row))
    .join();
  expect(stored).not.toContain(token.slice(-20));
  await fleet.api('DELETE', 'tokens/:name', { name: 'crew' });
  await fleet.pass(MINUTE);
  expect(holders()).toEqual([undefined, undefined]);
});

test('a token that is revoked while its call waits, or before its body has come, gets nothing', async () => {
  const { fleet, token } = await twoSites(['read', 'send']);
  const { up } = fleet.gateway;
  const caller = up.callerWith(digestOf(token));
  const call = (path, input) => {
    const route = gatewayRoutes(up).find((each) => each.path === `/v1/${path}`);
    return up.audit.perform(route, input, caller, new AbortController().signal).catch(({ message }) => message);
  };
  const polling = call('inbox', { wait: 10 * MINUTE });
  await fleet.api('DELETE', 'tokens/:name', { name: 'crew' });
  await fleet.post('messages', { ...to('probe@n1'), wait: 0 });
  const answers = await fleet.run(Promise.all([polling, call('messages', to('probe@n2'))]));
  expect(answers).toEqual(Array(2).fill(expect.stringContaining('revoked')));
  expect(await fleet.gateway.call('probe@n2', 'add')).toBe(1);
});

test("a token for a label cannot take another device's answer by using the same `replyWith`", async () => {
  const { fleet, token } = await twoSites(['send']);
  for (const name of ['s1', 'n1']) await fleet.cut(name);
  await fleet.post('messages', { ...to('probe@s1', { replyWith: 'r1' }), wait: 0 });
  fleet.links.s1.isCut = false;
  const { reply } = await fleet.post('messages', { ...to('probe@n1', { replyWith: 'r1' }), wait: 10 * MINUTE }, token);
  expect([reply, await fleet.gateway.inbox()]).toMatchObject([undefined, [{ sender: 'probe@s1' }]]);
});

test('the audit log says who did what and how it ended, even when the end comes after a restart', async () => {
  const { fleet, token } = await twoSites(['send', 'deploy']);
  await fleet.deploy(release('2.0.0', FAILS_ITS_TICKS), 'n1', {}, token);
  await fleet.cut('n2');
  await fleet.post('messages', to('probe@n2'), token);
  await fleet.post('messages', to('nobody@n1'), token);
  await fleet.post('messages', to('probe@s1'), token).catch(String);
  expect((await fleet.get('audit')).at(-3).outcome).toBe('sent; no answer');
  await fleet.gateway.reboot();
  await fleet.mend('n2');
  expect(await fleet.get('audit', { limit: 4 })).toMatchObject([
    {
      who: 'crew',
      action: 'deploy',
      subject: expect.stringMatching(/^probe 2\.0\.0 .* to n1$/),
      outcome: 'rollout 2 failed: 1 failed',
    },
    { who: 'crew', action: 'send', subject: 'probe@n2: request {"action":"add"}', outcome: 'done' },
    { outcome: expect.stringContaining('failure: not-found') },
    { outcome: expect.stringMatching(/^refused: .*s1 is not one/) },
  ]);
});

test('the answer to a message that nobody waits for goes to the inbox, however quick it is', async () => {
  const fleet = await OperatedFleet.of({});
  await fleet.deploy(release('1.0.0'), 'gateway');
  const { reply } = await fleet.post('messages', { ...to('probe@gateway'), wait: 0 });
  await fleet.pass(1000);
  expect([reply, await fleet.gateway.inbox()]).toMatchObject([undefined, [{ content: 1 }]]);
});

test("a flood of calls pushes only that token's own entries of the same kind out of the audit log", async () => {
  const fleet = await OperatedFleet.of({});
  const reopen = async () => {
    await fleet.gateway.reboot();
    fleet.gateway.up.audit = new Audit(fleet.gateway.node.services, fleet.gateway.up.lockdown, 3);
    await fleet.gateway.up.audit.restore();
  };
  await reopen();
  const { token } = await fleet.post('tokens', { name: 'crew', actions: ['send'] });
  await fleet.post('notices', { text: 'first' }, token);
  for (let count = 0; count < 10; count++) {
    await expect(fleet.post('tokens', {}, token)).rejects.toThrow('needs admin');
    if (count === 5) await reopen();
  }
  const log = async () => (await fleet.get('audit', { after: 0 })).map(({ number, who }) => `${number} ${who}`);
  expect(await log()).toEqual(['1 owner', '2 crew', '10 crew', '11 crew', '12 crew']);
  for (let count = 0; count < 3; count++) await fleet.post('notices', { text: 'more' }, token);
  expect((await log()).slice(0, 2)).toEqual(['1 owner', '10 crew']);
});
