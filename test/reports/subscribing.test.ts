import { describe, expect, test } from 'vitest';
import { testAgent } from '../../cli/testing/index.ts';
import { Field, shipped } from '../support/field.ts';
import { START } from '../support/world.ts';

describe('status-monitor', () => {
  const start = (options) => testAgent('firmware-bundles/status-monitor', { profile: 'palm', ...options });
  const subscribe = (agent, content, fields) =>
    agent.send({ performative: 'subscribe', content, conversationId: 'c', ...fields });
  const updates = (agent) => agent.sent.filter(({ content, conversationId }) => conversationId && content?.vitals);

  test('agrees, sends the status, then each change, until cancelled', async () => {
    const agent = await start({
      config: { inputs: { pulse: 'hr', position: 'gps' } },
      inputs: { hr: 70, gps: { lat: 1, lon: 1 } },
    });
    expect((await subscribe(agent)).map(({ performative }) => performative)).toEqual(['agree', 'inform']);
    for (const change of [{}, { gps: { lat: 1.00001, lon: 1 } }, { hr: 90 }, { hr: undefined }]) {
      Object.assign(agent.inputs, change);
      await agent.advance(5000);
    }
    await agent.send({ performative: 'cancel', conversationId: 'c' });
    await agent.call('update', { pulse: 60 });
    expect(updates(agent).map(({ content }) => content.vitals)).toEqual([{ pulse: 70 }, { pulse: 90 }, {}]);
  });

  test('keeps an interval through a restart, and stops at the set time', async () => {
    const agent = await start();
    await subscribe(agent, { every: 10_000, until: '2030-01-01T00:00:45Z' });
    await agent.advance(15_000);
    await agent.restart(2000);
    await agent.advance(600_000);
    expect(updates(agent)).toHaveLength(5);
    expect((await agent.state()).subscriptions).toEqual([]);
  });

  test('serves 200 subscribers, and drops one that has gone', async () => {
    const agent = await start({ config: { shareWith: ['*@base'] } });
    for (let index = 0; index < 200; index++) await subscribe(agent, {}, { sender: `medic-${index}@base` });
    await agent.send({
      performative: 'failure',
      sender: 'medic-7@base',
      conversationId: 'c',
      content: { code: 'not-found' },
    });
    await agent.call('update', { pulse: 60 });
    await agent.advance(100);
    expect(updates(agent).filter(({ content }) => content.vitals.pulse === 60)).toHaveLength(199);
  });

  test.each([
    [{ every: 5 }, {}, 'bad-input'],
    [{ evry: 5000 }, {}, 'bad-input'],
    ['soon', {}, 'bad-input'],
    [{ until: '2030-06-01T12:00' }, {}, 'bad-input'],
    [{ until: START - 1 }, {}, 'expired'],
    [{}, { sender: 'stranger@elsewhere' }, 'denied'],
  ])('refuses %j %j', async (terms, fields, code) => {
    expect(await subscribe(await start(), terms, fields)).toMatchObject([
      { performative: 'refuse', content: { code } },
    ]);
  });
});

describe('units at the gateway', () => {
  const address = 'status-monitor@handheld';
  const SUBSCRIPTION = '/v1/units/:address/subscription';

  async function start() {
    const field = await Field.start();
    await field.world.install(field.handheld, await shipped('status-monitor'));
    const moveTo = async (lat) => {
      await field.handheld.call(address, 'update', { position: { lat, lon: 0 } });
      await field.drain();
    };
    return { field, moveTo };
  }

  test('keep a status and a track through restarts of both ends, and nothing reaches the inbox', async () => {
    const { field, moveTo } = await start();
    await moveTo(1);
    expect(await field.api(`POST ${SUBSCRIPTION}`, { address, wait: 5000 })).toMatchObject({
      subscription: 'active',
      position: { lat: 1 },
    });
    await field.gateway.reboot();
    await field.handheld.reboot();
    await moveTo(2);
    await field.api(`DELETE ${SUBSCRIPTION}`, { address });
    await field.drain();
    await moveTo(3);
    expect(await field.api('GET /v1/units/:address', { address })).toMatchObject({
      subscription: 'ended',
      status: { position: { lat: 2 } },
      track: [{ lat: 1 }, { lat: 2 }],
    });
    await field.api('DELETE /v1/units/:address', { address });
    await field.drain();
    expect([await field.api('GET /v1/units'), await field.gateway.inbox()]).toEqual([[], []]);
  });

  test('a unit that has lost its fix or its link says so, and keeps its last position', async () => {
    const { field, moveTo } = await start();
    const unit = () => field.api('GET /v1/units/:address', { address });
    await field.api(`POST ${SUBSCRIPTION}`, { address, wait: 5000 });
    await moveTo(1);
    expect(await unit()).toMatchObject({ fixLostAt: null, isReachable: true });
    await field.handheld.call(address, 'update', { position: null });
    await field.drain();
    const { heardAt: fixLostAt } = await unit();
    await field.world.pass(60_000);
    await field.handheld.call(address, 'update', { pulse: 70 });
    await field.drain();
    field.link.isCut = true;
    await field.gateway.reboot();
    expect(await unit()).toMatchObject({ fixLostAt, position: { lat: 1 }, isReachable: false });
    field.link.isCut = false;
    await moveTo(1);
    expect(await unit()).toMatchObject({ fixLostAt: null, isReachable: true });
  });

  test('an interval goes on after a boot in 1970', async () => {
    const { field } = await start();
    await field.api(`POST ${SUBSCRIPTION}`, { address, every: 10_000, until: '2030-01-02T00:00Z', wait: 5000 });
    field.link.isCut = true;
    field.handheld.clockError = -field.world.clock.wall();
    await field.handheld.reboot();
    await field.world.pass(35_000);
    expect(field.handheld.up.channel.outbox.bytesFrom(address)).toBeGreaterThan(0);
    field.link.isCut = false;
    await field.drain();
    const [{ change }] = await field.api('GET /v1/units');
    expect(await field.api('GET /v1/units', { after: change, wait: 11_000 })).toHaveLength(1);
  });

  test('a track keeps its last 1,000 points', async () => {
    const { field } = await start();
    await field.api(`POST ${SUBSCRIPTION}`, { address, wait: 5000 });
    const update = { performative: 'inform', sender: address, protocol: 'fipa-subscribe', conversationId: 'map' };
    for (let step = 1; step <= 1005; step++)
      field.gateway.up.units.receive({ ...update, content: { position: { lat: 0, lon: step / 10 } } });
    const { track } = await field.api('GET /v1/units/:address', { address });
    expect([track.length, track[0].lon, track.at(-1).lon]).toEqual([1000, 0.6, 100.5]);
  });

  test('an agent that does not publish is shown as refused, with the reason', async () => {
    const { field } = await start();
    expect(await field.api(`POST ${SUBSCRIPTION}`, { address: 'observer@handheld', wait: 5000 })).toMatchObject({
      subscription: 'refused',
      problem: 'observer does not handle subscribe.',
    });
  });
});
