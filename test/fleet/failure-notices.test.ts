import { expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { MINUTE, OperatedFleet } from '../support/operated-fleet.ts';
import { DAY, sign } from '../support/world.ts';

const SENDER = sign(
  `state: { sent: 0, failures: 0 },
  on: { failure(ctx) { ctx.state.failures++; } },
  actions: {
    send(ctx, { to, count, performative = 'inform', content = 1 }) {
      for (let n = 0; n < count; n++) ctx.send({ performative, receivers: [to], replyWith: 'm' + ctx.state.sent++, content });
    },
  }`,
  { grants: ['send:*'], accept: ['operators', 'probe@*'] },
);

async function withSender() {
  const fleet = await OperatedFleet.of({ palm: '', far: '' }, { profile: PALM });
  const palm = fleet.device('palm');
  await fleet.install(palm, SENDER);
  const send = async (to, rounds, fields = {}) => {
    for (let round = 0; round < rounds; round++)
      expect(await palm.call('probe@palm', 'send', { to, count: 100, ...fields })).toBeUndefined();
  };
  const failuresOnceStarted = async () => {
    await fleet.run(palm.node.host.start('probe'));
    await fleet.pass(MINUTE);
    return (await fleet.run(palm.node.host.state('probe'))).state.failures;
  };
  const deadLetters = async () =>
    (await fleet.gateway.inbox())
      .filter(({ ontology }) => ontology === 'midge-dead-letter')
      .map(({ content }) => content);
  return { fleet, palm, send, failuresOnceStarted, deadLetters };
}

test('a sender that is too slow for 2,000 failures gets them all, and other mail too', async () => {
  const { fleet, palm, send, failuresOnceStarted, deadLetters } = await withSender();
  await fleet.cut('palm');
  await send('nobody@gateway', 20);
  // None is slower than one that is stopped.
  await fleet.run(palm.node.host.stop('probe'));
  await fleet.mend('palm');
  await fleet.pass(MINUTE);
  await palm.reboot();
  expect((await palm.ask('probe@palm', 'send', { count: 0 }, {}, 100)).status).toBe('delivered');
  expect([await failuresOnceStarted(), await deadLetters()]).toEqual([2000, []]);
});

test('a stopped sender hears of all 2,000 messages that waited for a device that is removed', async () => {
  const { fleet, palm, send, failuresOnceStarted } = await withSender();
  await fleet.cut('far');
  await send('nobody@far', 20);
  await fleet.pass(MINUTE);
  await fleet.run(palm.node.host.stop('probe'));
  await fleet.api('DELETE', 'devices/:name', { name: 'far' });
  await fleet.pass(MINUTE);
  expect(await failuresOnceStarted()).toBe(2000);
});

test.each([
  ['agent', (fleet) => fleet.run(fleet.device('palm').node.host.remove('probe'))],
  ['device', (fleet) => fleet.api('DELETE', 'devices/:name', { name: 'palm' })],
])("failures for a sender whose %s has been removed go to the operators' inbox", async (_, remove) => {
  const { fleet, send, deadLetters } = await withSender();
  await fleet.cut('far');
  await send('nobody@far', 1, { count: 2 });
  await fleet.pass(1000);
  await remove(fleet);
  await fleet.mend('far');
  const letter = { sender: 'nobody@far', receiver: 'probe@palm', content: { code: 'not-found' } };
  expect(await deadLetters()).toMatchObject(['m0', 'm1'].map((inReplyTo) => ({ ...letter, inReplyTo })));
});

test('a flood of failures fills no device, and each that does not fit is in the inbox', async () => {
  const { fleet, palm, failuresOnceStarted, deadLetters } = await withSender();
  await fleet.install(fleet.gateway, SENDER);
  await fleet.run(palm.node.host.stop('probe'));
  const flood = { to: 'probe@palm', count: 100, performative: 'failure', content: 'x'.repeat(3500) };
  for (let round = 0; round < 7; round++) {
    await fleet.gateway.call('probe@gateway', 'send', flood);
    await fleet.pass(5000);
  }
  const lost = (await deadLetters()).length;
  expect([lost > 0, lost + (await failuresOnceStarted())]).toEqual([true, 700]);
});

test("failures that a device's own inbox has no room for go to the gateway's, unless they have been read", async () => {
  const { fleet, palm, deadLetters } = await withSender();
  const ids = Array.from({ length: 700 }, (_, number) => `m${number}`);
  const send = async (from, to) => {
    for (const replyWith of ids.slice(from, to))
      void palm.node.operator.send({ performative: 'inform', receivers: ['nobody@palm'], replyWith });
    await fleet.pass(10_000);
  };
  const inbox = async () => (await palm.inbox()).map(({ inReplyTo }) => inReplyTo);
  await send(0, 100);
  await palm.reboot();
  await send(100, 400);
  const read = await inbox();
  await send(400, 700);
  const passedOn = (await deadLetters()).map(({ inReplyTo }) => inReplyTo);
  expect([...read, ...passedOn, ...(await inbox())].sort()).toEqual(ids.toSorted());
});

test('a device that has to drop failures, as its link has been down for long, raises one alert', async () => {
  const { fleet, palm, deadLetters } = await withSender();
  await fleet.cut('palm');
  for (let count = 0; count < 600; count++)
    void palm.node.operator.send({ performative: 'failure', receivers: ['nobody@palm'], content: 'x'.repeat(3000) });
  await fleet.pass(1000);
  await fleet.mend('palm');
  await fleet.pass(MINUTE);
  expect((await deadLetters()).length).toBeGreaterThan(400);
  expect(await fleet.get('alerts')).toMatchObject([{ device: 'palm', text: expect.stringContaining('has dropped') }]);
});

test('a message to more devices than the list of deliveries holds is delivered to none that is not there', async () => {
  const fleet = await OperatedFleet.of({});
  for (let number = 0; number < 4500; number++) fleet.gateway.up.fleet.invite(`pi-${number}`, DAY, {});
  const receipts = await fleet.post('broadcasts', { message: { performative: 'inform' }, agent: 'probe', to: 'all' });
  expect(receipts.map(({ status }) => status)).toEqual(Array(4500).fill('at-gateway'));
});

test('a message with several receivers has the status of the one for which it has gone worst', async () => {
  const { fleet } = await withSender();
  await fleet.cut('far');
  const message = { performative: 'inform', receivers: ['ops@palm', 'ops@far'] };
  expect((await fleet.post('messages', { message, wait: 5000 })).status).toBe('at-gateway');
});
