import { expect, test } from 'vitest';
import { MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';
import { restore } from '../support/restoring.ts';
import { sign } from '../support/world.ts';

const ADD = { performative: 'request', receivers: ['probe@pi'], content: { action: 'add' } };

async function withOfflineDevice() {
  const fleet = await OperatedFleet.of({ pi: 'site=north', other: 'site=south' });
  await fleet.deploy(release('1.0.0', '', { accept: ['operators', '*'] }), 'pi', { probation: 0 });
  await fleet.cut('pi');
  const queue = (fields, token) => fleet.get('devices/:name/queue', { name: 'pi', ...fields }, token);
  const cancel = ({ priority, number }, token) =>
    fleet.api('DELETE', 'devices/:name/queue/:priority/:number', { name: 'pi', priority, number }, token);
  const listed = async () => (await fleet.get('devices', { to: 'pi' })).devices[0];
  const stop = () => fleet.post('nodes/:node/agents/:name/stop', { node: 'pi', name: 'probe', wait: 0 });
  return { fleet, queue, cancel, listed, stop };
}

test('an offline device is listed with the deployment and the order that wait for it', async () => {
  const { fleet, listed, stop } = await withOfflineDevice();
  const rollout = await fleet.deploy(release('1.1.0'), 'pi');
  const { id } = await stop();
  await fleet.post('messages', { message: ADD });
  await fleet.gateway.reboot();
  expect(await listed()).toMatchObject({
    messages: 1,
    deployments: [{ rollout, agent: 'probe', action: 'install', version: '1.1.0' }],
    orders: [{ id, subject: 'stop', agent: 'probe' }],
  });
  await fleet.mend('pi');
  expect(await listed()).toMatchObject({ deployments: [], orders: [], agents: [{ phase: 'stopped' }] });
});

test('a queue is listed whole, in pages, with questions told apart', async () => {
  const { fleet, queue } = await withOfflineDevice();
  await fleet.mend('pi');
  fleet.links.pi.isCut = true;
  await expect(fleet.get('nodes/:node/io', { node: 'pi', wait: 100 })).rejects.toThrow('did not answer');
  await fleet.cut('pi');
  const ids = [];
  for (let sent = 0; sent < 12; sent++) ids.push((await fleet.post('messages', { message: ADD })).id);
  const pages = [];
  for (const offset of [0, 5, 10]) pages.push(await queue({ kind: 'message', offset, limit: 5 }));
  expect(pages.flatMap(({ messages }) => messages.map(({ id }) => id))).toEqual(ids);
  expect(pages[0]).toMatchObject({ total: 12, counts: { message: 12, question: 1 } });
  expect((await queue()).messages[0]).toMatchObject({ kind: 'question', mayHaveGone: true, canCancel: false });
});

test('a message that has not gone can be cancelled, once, even after a restart, and its sender is told', async () => {
  const { fleet, queue, cancel, listed } = await withOfflineDevice();
  for (const _ of [1, 2, 3]) await fleet.post('messages', { message: ADD });
  await fleet.gateway.reboot();
  const [, second] = (await queue()).messages;
  await cancel(second);
  await expect(cancel(second)).rejects.toMatchObject({ code: 'not-found' });
  await fleet.gateway.reboot();
  expect((await listed()).queued).toBe(2);
  expect(await fleet.gateway.inbox()).toMatchObject([{ inReplyTo: second.id, content: { code: 'cancelled' } }]);
  await fleet.mend('pi');
  expect(await fleet.gateway.call('probe@pi', 'add')).toBe(3);
});

test('a message that may have gone cannot be cancelled, even after a restart', async () => {
  const { fleet, queue, cancel } = await withOfflineDevice();
  await fleet.post('messages', { message: ADD });
  fleet.links.pi.isCut = false;
  await fleet.until(
    () => fleet.device('pi').node.host.status('probe') && fleet.device('pi').up.channel.outbox.count > 0,
  );
  fleet.links.pi.isCut = true;
  for (const _ of [1, 2]) {
    await expect(cancel((await queue()).messages[0])).rejects.toThrow('only pi can say whether it has run');
    await fleet.gateway.reboot();
  }
});

test('a message that was never sent expires on time after a restart', async () => {
  const { fleet } = await withOfflineDevice();
  await fleet.post('messages', { message: ADD, expires: MINUTE });
  await fleet.gateway.reboot();
  await fleet.pass(MINUTE + 1000);
  expect(await fleet.gateway.inbox()).toMatchObject([{ content: { code: 'expired' } }]);
});

test('a limited token neither sees nor cancels what another site sent, nor an order that it could not give', async () => {
  const { fleet, queue, cancel, stop } = await withOfflineDevice();
  const sender = `actions: { go: (ctx) => ctx.send({ performative: 'request', receivers: ['probe@pi'], content: { action: 'add' } }) }`;
  await fleet.install(fleet.device('other'), sign(sender, { grants: ['send:*'] }));
  await fleet.gateway.call('probe@other', 'go');
  await stop();
  const { token } = await fleet.post('tokens', { name: 'north', actions: ['read', 'send'], labels: ['site=north'] });
  const { messages } = await queue({}, token);
  expect(messages).toMatchObject([
    { from: null, subject: 'request', canCancel: false },
    { kind: 'order', canCancel: false },
  ]);
  for (const message of messages) await expect(cancel(message, token)).rejects.toMatchObject({ code: 'denied' });
  await expect(fleet.get('devices/:name/queue', { name: 'other' }, token)).rejects.toMatchObject({ code: 'denied' });
});

test('a gateway that has been restored does not claim that a message was never sent', async () => {
  const { fleet, queue, cancel } = await withOfflineDevice();
  await fleet.post('messages', { message: ADD });
  const backup = await fleet.gateway.backup();
  await fleet.mend('pi');
  await fleet.cut('pi');
  await restore(fleet, backup, true);
  const [message] = (await queue({ kind: 'message' })).messages;
  await expect(cancel(message)).rejects.toThrow('only pi can say whether it has run');
});
