import { describe, expect, test } from 'vitest';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { mobility } from '../../runtime/features/mobility/feature.ts';
import { MINUTE } from '../support/operated-fleet.ts';
import { restore } from '../support/restoring.ts';
import { scout, scoutingFleet } from '../support/travelling.ts';

/** Release 0.1.0 refuses the order `report`, and echoes a step that it does not know. */
function asFirstRelease({ node }) {
  const receive = node.router.receive.bind(node.router);
  node.router.receive = ({ message, ...parcel }, from) => {
    let { content } = message;
    if (content?.action === 'report') content = { action: 'unheard-of' };
    if (content?.step === 'census') content = { ...content, step: 'flush' };
    receive({ ...parcel, message: { ...message, content } }, from);
  };
}

const byCommand = (fleet, backup) => restore(fleet, backup, true);
const byCopying = (fleet, backup) => Object.assign(fleet.gateway, { disk: backup }).reboot();
const byCommandWithOldDevices = (fleet, backup) => {
  fleet.devices.forEach(asFirstRelease);
  return byCommand(fleet, backup);
};
const TALKER = scout({ grants: ['move', 'spawn', 'space', 'send:*'], accept: ['operators', 'ops@*'] });

const runOn = (device, code) => device.call('scout@a', 'run', `${code}; 'done'`);

async function backedUpOn(place) {
  const team = await scoutingFleet(TALKER);
  if (place !== 'a') await team.call('go', { to: place });
  const backup = await team.fleet.gateway.backup();
  const goBack = async (way) => {
    await way(team.fleet, backup);
    await team.fleet.pass(10 * MINUTE);
  };
  const deployAgain = async () => {
    const id = await team.fleet.deploy(scout({ version: '2.0.0' }), 'a', { probation: 0 });
    return (await team.fleet.progress(id)).a;
  };
  return { ...team, goBack, deployAgain };
}

describe.each([
  ['by midge restore', byCommand],
  ['by midge restore, with devices of release 0.1.0', byCommandWithOldDevices],
  ['by copying its folder back', byCopying],
])('after the gateway is restored %s', (_, way) => {
  test.each([
    ['a', 'b'],
    ['b', 'c'],
    ['b', 'a'],
  ])('an agent that went from %s to %s is reached, upgraded and moved', async (from, to) => {
    const { fleet, call, places, goBack, deployAgain } = await backedUpOn(from);
    await call('go', { to });
    await call('add');
    await goBack(way);
    expect([places(), await call('add'), await fleet.device('a').call('scout@a', 'add')]).toEqual([[to], 2, 3]);
    expect(await deployAgain()).toBe('done');
    await call('go', { to: 'gateway' });
    expect([places(), await call('add'), await fleet.get('agents')]).toMatchObject([
      ['gateway'],
      4,
      [{ version: '2.0.0' }],
    ]);
  });

  test.each(['b', 'c'])(
    'mail for a visitor waits until its device has reported, and reaches it on %s',
    async (place) => {
      const { fleet, call, goBack } = await backedUpOn('b');
      await call('go', { to: place });
      await fleet.cut('b');
      await goBack(async (_, backup) => {
        await way(fleet, backup);
        await fleet.gateway.ask('scout@a', 'add', {}, {}, 0);
      });
      await fleet.mend('b');
      expect(await call('add')).toBe(2);
    },
  );

  test('what a visitor sent while the gateway was down arrives', async () => {
    const { fleet, call, goBack } = await backedUpOn('a');
    await call('go', { to: 'b' });
    fleet.gateway.crash();
    expect(
      await runOn(fleet.device('b'), 'ctx.send({ performative: "inform", receivers: ["ops@gateway"], content: 7 })'),
    ).toBe('done');
    await goBack(way);
    expect((await fleet.gateway.inbox()).filter(({ sender }) => sender === 'scout@a')).toMatchObject([{ content: 7 }]);
  });

  test.each(['a', 'b'])("one that went from %s to the gateway's lost disk can be deployed again", async (from) => {
    const { fleet, call, places, goBack, deployAgain } = await backedUpOn(from);
    await call('go', { to: 'gateway' });
    await goBack(way);
    expect(await fleet.get('agents')).toMatchObject([{ state: 'missing' }]);
    expect([await deployAgain(), places(), await call('add')]).toEqual(['done', ['a'], 1]);
  });

  test('one that is on an offline device gets no twin, and is found when that is back', async () => {
    const { fleet, call, places, goBack } = await backedUpOn('a');
    await call('go', { to: 'b' });
    await fleet.cut('b');
    await goBack(way);
    await fleet.gateway.reboot();
    await fleet.pass(10 * MINUTE);
    expect([places(), await fleet.get('agents')]).toMatchObject([['b'], [{ state: 'missing' }]]);
    await fleet.mend('b');
    expect([await call('add'), await fleet.get('agents')]).toMatchObject([1, [{ state: 'visiting' }]]);
  });

  test('one that asked to move while the gateway was down goes on where it was', async () => {
    const { fleet, call, places, goBack } = await backedUpOn('a');
    await call('go', { to: 'b' });
    fleet.gateway.crash();
    expect(await runOn(fleet.device('b'), 'ctx.moveTo("c")')).toBe('done');
    await goBack(way);
    expect([places(), await call('add')]).toEqual([['b'], 1]);
  });
});

describe('after midge restore', () => {
  test('an agent that has left the gateway since lives on, and the older one there ends', async () => {
    const { call, places, goBack } = await backedUpOn('gateway');
    await call('add');
    await call('go', { to: 'b' });
    await goBack(byCommand);
    expect([places(), await call('add')]).toEqual([['b'], 2]);
  });

  test('copies and posted agents from since are found, though their home is offline', async () => {
    const { fleet, call, run, goBack } = await backedUpOn('a');
    const copy = await run('ctx.clone("b")');
    const { address } = (await fleet.post('agents', { bundle: toBase64(TALKER), to: 'c' })).body;
    await fleet.cut('a');
    await goBack(byCommand);
    expect([await call('add', {}, copy), await call('add', {}, address)]).toEqual([1, 1]);
  });

  test.each([
    ['the backup', true],
    ['the loss of the gateway', false],
  ])('a move that was under way at %s leaves the agent in one place', async (_, isInBackup) => {
    const { fleet, call, places } = await scoutingFleet(TALKER);
    const earlier = await fleet.gateway.backup();
    fleet.links.b.isCut = true;
    await call('go', { to: 'b', timeout: 60 * MINUTE });
    const backup = isInBackup ? await fleet.gateway.backup() : earlier;
    if (isInBackup) await fleet.mend('b').then(() => fleet.pass(5 * MINUTE));
    await byCommand(fleet, backup);
    fleet.links.b.isCut = false;
    await fleet.pass(10 * MINUTE);
    expect([places(), await call('add')]).toEqual([[isInBackup ? 'b' : 'a'], 1]);
    expect(fleet.devices.map(({ node }) => node.features.use(mobility).records.frozen.size)).toEqual([0, 0, 0]);
  });
});

test('a twin that a copied-back gateway cannot tell from a forgery is stopped, and operators are told', async () => {
  const { fleet, call, goBack } = await backedUpOn('gateway');
  await call('go', { to: 'b' });
  await goBack(byCopying);
  const phases = [fleet.gateway, fleet.device('b')].map(({ node }) => node.host.status('scout@a').phase);
  expect(phases).toEqual(['started', 'stopped']);
  expect(JSON.stringify(await fleet.get('alerts'))).toContain('The one on b has been stopped, with its state kept.');
});

test('a device that only says that the gateway was restored gains no agent by it', async () => {
  const { fleet, call, places } = await scoutingFleet();
  await call('go', { to: 'b' });
  const { travel } = fleet.gateway.up;
  const { link } = fleet.device('c').node.features.use(mobility).records;
  const { tell } = link;
  const { label } = travel.registry.get('scout@a');
  const sightings = ['scout@a', 'nobody@a', 'ops@gateway'].map((agent) => ({ agent, label, stage: 'alive' }));
  link.tell = (step, lane) => tell(step.step === 'census' ? { ...step, sightings } : step, lane);
  travel.recovery.doubt('c');
  for (const { agent } of sightings)
    fleet
      .device('c')
      .up.channel.outbox.add(pack({ performative: 'inform', sender: agent, receivers: ['ops@gateway'] }));
  await fleet.pass(1000);
  travel.recovery.ask('c');
  await fleet.pass(MINUTE);
  expect([places(), await call('add'), await fleet.gateway.inbox()]).toEqual([['b'], 1, []]);
  expect(await fleet.get('agents')).toMatchObject([{ place: 'b' }]);
});
