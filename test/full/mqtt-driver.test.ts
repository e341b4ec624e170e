import { connectAsync } from 'mqtt';
import { expect, onTestFinished, test } from 'vitest';
import { startMosquitto } from '../support/programs.ts';
import { freePort } from '../support/site.ts';
import { openBoard } from '../support/workbench.ts';

/* The driver against Mosquitto, with clients that do what Zigbee2MQTT and Tasmota do. */

async function startBroker() {
  const port = await freePort();
  const mosquitto = await startMosquitto(`listener ${port} 127.0.0.1\nallow_anonymous true`);
  const broker = `mqtt://127.0.0.1:${port}`;
  async function join(options = {}) {
    const client = await connectAsync(broker, { reconnectPeriod: 0, ...options });
    onTestFinished(() => client.endAsync(true));
    return client;
  }
  const spy = await join();
  const commands = [];
  spy.on('message', (_, payload) => commands.push(`${payload}`));
  await spy.subscribeAsync(['cmnd/#', 'zigbee2mqtt/+/set']);
  return {
    common: { driver: 'mqtt', broker },
    commands,
    say: (topic, payload, retain = false) => spy.publishAsync(topic, payload, { qos: 1, retain }),
    connections: () => mosquitto.output.stderr.match(/New client connected .* as midgeio/g).length,
    /** It has a retained will, and says that it is online before it listens. `listen` is that second step. */
    async startSource(topic, [online, offline], commandTopic) {
      const client = await join({ will: { topic, payload: offline, retain: true, qos: 1 } });
      const heard = [];
      client.on('message', (_, payload) => heard.push(`${payload}`));
      await client.publishAsync(topic, online, { retain: true, qos: 1 });
      return { heard, listen: () => client.subscribeAsync(commandTopic), crash: () => client.endAsync(true) };
    },
  };
}

const ZIGBEE = ['zigbee2mqtt/bridge/state', ['{"state":"online"}', '{"state":"offline"}'], 'zigbee2mqtt/plug/set'];
const TASMOTA = ['tele/plug/LWT', ['Online', 'Offline'], 'cmnd/plug/POWER'];

test('a heater that is said to be offline is never switched on, and keeps its one connection', async () => {
  const { common, commands, say, connections } = await startBroker();
  await say('tele/heater/LWT', 'Offline', true);
  const heater = { ...common, topic: 'cmnd/heater/POWER', availability: 'tele/heater/LWT' };
  const { board, alerts, shows } = await openBoard({ outputs: { heater } });
  board.write('heater', true);
  await expect.poll(() => alerts).toEqual([expect.stringMatching(/heater cannot be set.*LWT says that it is offline/)]);
  expect([commands, connections()]).toEqual([['OFF'], 1]);
  await say('tele/heater/LWT', 'Online', true);
  await shows('heater', true);
  await expect.poll(() => commands.slice(0, 2)).toEqual(['OFF', 'ON']);
});

test.each([
  ['Zigbee2MQTT', ZIGBEE],
  ['Tasmota', TASMOTA],
])('an OFF that is given while %s restarts reaches the plug', async (_, source) => {
  const { common, commands, say, startSource } = await startBroker();
  await say('zigbee2mqtt/plug/availability', '{"state":"online"}', true);
  const before = await startSource(...source);
  await before.listen();
  const { board, shows } = await openBoard({ outputs: { plug: { ...common, topic: source[2] } } });
  board.write('plug', true);
  await expect.poll(() => before.heard).toEqual(['OFF', 'ON']);
  await before.crash();
  await shows('plug', /says that it is offline/);
  board.write('plug', false);
  await expect.poll(() => commands).toEqual(['OFF', 'ON', 'OFF']);
  await shows('plug', /says that it is offline/);
  const after = await startSource(...source);
  await shows('plug', false);
  await after.listen();
  await expect.poll(() => after.heard[0]).toBe('OFF');
});

test('a plug that restarts before the broker misses it is written again', async () => {
  const { common, commands, say } = await startBroker();
  await say('tele/plug/LWT', 'Online', true);
  const { board } = await openBoard({ outputs: { plug: { ...common, topic: 'cmnd/plug/POWER' } } });
  board.write('plug', true);
  await expect.poll(() => commands).toEqual(['OFF', 'ON']);
  await say('tele/plug/LWT', 'Online', true);
  await expect.poll(() => commands.slice(0, 3)).toEqual(['OFF', 'ON', 'ON']);
});

test('two outputs on one topic do not throw each other off', async () => {
  const { common, commands, connections } = await startBroker();
  const gang = (side) => ({ ...common, topic: 'zigbee2mqtt/wall/set', on: `${side} on`, off: `${side} off` });
  const { board, shows } = await openBoard({ outputs: { left: gang('left'), right: gang('right') } });
  for (const name of ['left', 'right']) {
    board.write(name, true);
    await shows(name, true);
  }
  await expect.poll(() => commands.toSorted()).toEqual(['left off', 'left on', 'right off', 'right on']);
  expect(connections()).toBe(2);
});

test.each(['zigbee2mqtt/shed/availability', 'zigbee2mqtt/bridge/state'])(
  'values count only while %s is not offline',
  async (availability) => {
    const { common, say } = await startBroker();
    await say('zigbee2mqtt/shed', '{"temperature":4}', true);
    await say(availability, 'offline', true);
    const input = { ...common, topic: 'zigbee2mqtt/shed', field: 'temperature' };
    const { board, shows, shown } = await openBoard({ inputs: { shed: input, kept: { ...input, retained: true } } });
    const values = [];
    board.changed.on(({ name, value }) => values.push([name, value]));
    await say('zigbee2mqtt/shed', '{"temperature":99}');
    expect([shown('shed'), shown('kept')]).toEqual(Array(2).fill(`${availability} says that it is offline`));
    await say(availability, 'online', true);
    await shows('shed', /nothing has come from it since it came back online/);
    await shows('kept', 4);
    expect(values).toEqual([['kept', 4]]);
    await say('zigbee2mqtt/shed', '{"temperature":5}');
    await shows('shed', 5);
  },
);
