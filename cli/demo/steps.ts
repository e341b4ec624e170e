import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError } from '../../runtime/base/errors.ts';
import { describeReport } from '../reports/text.ts';
import { type DemoFleet, TIMEOUT } from './demo-fleet.ts';

/** Does something to the fleet and says what it saw, or throws if that is not what Midge promises. */
export type Step = readonly [title: string, run: (fleet: DemoFleet) => Promise<string>];

const CUT_MILLISECONDS = 1500;

const HOG = `import { defineAgent } from 'midge-agents';
export default defineAgent({
  actions: {
    eat() {
      for (const kept = []; ; ) kept.push(new Uint8Array(20_000));
    },
    ping: () => ({ alive: true }),
  },
});
`;

function expect(holds: boolean, promise: string, seen: unknown): void {
  if (!holds) throw new MidgeError('conflict', `expected ${promise}, but saw ${JSON.stringify(seen)}.`);
}

/** @param wait how long to wait for the first */
async function reportsAt({ gateway }: DemoFleet, wait = 0) {
  return (await gateway.get('reports/changes', { after: 0, wait })).reports;
}

async function deployShipped(fleet: DemoFleet, name: string, device: string): Promise<string> {
  const build = await fleet.buildShipped(name);
  const { phase, version } = await fleet.deploy(build, device);
  expect(phase === 'started', `${name} to start`, phase);
  return `${device} checked the signature on ${build.bytes.length} bytes, and ${name} ${version} is ${phase}`;
}

export const STEPS: readonly Step[] = [
  [
    'Enrol a handheld on a 19,200-baud line and a Pi on MQTT',
    async (fleet) => {
      const ids = await Promise.all([fleet.startDevice('palm-1', 'palm'), fleet.startDevice('pi-1', 'pi')]);
      await Promise.all(['palm-1', 'pi-1'].map((name) => fleet.request(`node@${name}`, 'logs', { name: 'nobody' })));
      const { devices } = await fleet.gateway.get('devices');
      expect(devices.length === 2 && devices.every(({ state }) => state === 'online'), 'both devices online', devices);
      return `${devices.map(({ name, link }) => `${name} is online over ${link}`).join('; ')} (processes ${ids.join(', ')})`;
    },
  ],
  ['Sign sitrep and deploy it to the handheld', (fleet) => deployShipped(fleet, 'sitrep', 'palm-1')],
  ['Sign thermostat and deploy it to the Pi', (fleet) => deployShipped(fleet, 'thermostat', 'pi-1')],
  [
    'Cut the line, and file a report on the handheld',
    async (fleet) => {
      await fleet.setLine(true);
      const report = { kind: 'flood', severity: 'high', place: 'Mill Road bridge', notes: 'Water over the deck' };
      const { content } = await fleet.request('sitrep', 'file', report, fleet.handheld);
      const arrived = await reportsAt(fleet, CUT_MILLISECONDS);
      const [delivery] = await fleet.handheld.get('outbox');
      const isWaiting = content?.number === 1 && delivery?.status === 'queued' && arrived.length === 0;
      expect(isWaiting, 'the report to wait', { content, delivery, arrived });
      return `report ${content?.number} is ${delivery?.status} on the handheld; the gateway has ${arrived.length} reports`;
    },
  ],
  [
    'Mend the line',
    async (fleet) => {
      await fleet.setLine(false);
      await reportsAt(fleet, TIMEOUT);
      // Wait for the handheld to see the delivery, after which no duplicate can arrive.
      const statusOf = async (): Promise<string | undefined> => (await fleet.handheld.get('outbox'))[0]?.status;
      for (const end = Date.now() + TIMEOUT; (await statusOf()) === 'queued' && Date.now() < end; ) await delay(10);
      const [status, arrived] = [await statusOf(), await reportsAt(fleet)];
      expect(arrived.length === 1 && status === 'delivered', 'the report to arrive once', { status, arrived });
      return `the report arrived once: ${arrived.map(describeReport)}`;
    },
  ],
  [
    'Set the thermostat to 22 °C',
    async (fleet) => {
      const { content } = await fleet.request('thermostat@pi-1', 'setTarget', { celsius: 22 });
      expect(content?.target === 22 && content.heating === true, 'the heater to come on', content);
      return `it answered ${JSON.stringify(content)}`;
    },
  ],
  [
    'Swap in a new version of the thermostat',
    async (fleet) => {
      const { sent, version } = await fleet.deploy(await fleet.buildShipped('thermostat', '2.0.0'), 'pi-1');
      const { content } = await fleet.request('thermostat@pi-1', 'status');
      expect(version === '2.0.0' && content?.target === 22, 'a swap that keeps the state', { version, content });
      return `version ${version} came as a delta of ${sent} bytes and is running, and its target is still ${content?.target} °C`;
    },
  ],
  [
    "Send an altered bundle straight to the Pi, past the gateway's own check",
    async (fleet) => {
      const bundle = Buffer.from((await fleet.buildShipped('thermostat', '3.0.0')).bytes);
      bundle.write('99', bundle.indexOf('target:20') + 'target:'.length);
      const { sender, content } = await fleet.request('node@pi-1', 'install', { bundle });
      const { devices } = await fleet.gateway.get('devices');
      const version = devices.find(({ name }) => name === 'pi-1')?.agents[0]?.version;
      expect(content?.code === 'bad-bundle' && version === '2.0.0', 'the device to refuse it', { content, version });
      return `${sender} refused it, and version ${version} goes on: ${content?.message}`;
    },
  ],
  [
    'Let a memory hog loose beside the thermostat',
    async (fleet) => {
      const manifest = JSON.stringify({ name: 'hog', version: '1.0.0', memory: '128KiB' });
      await fleet.deploy(await fleet.buildFrom('hog', { 'agent.json': manifest, 'agent.ts': HOG }), 'pi-1');
      const { content } = await fleet.request('hog@pi-1', 'eat');
      const after = [await fleet.request('hog@pi-1', 'ping'), await fleet.request('thermostat@pi-1', 'status')];
      const allAnswer = after.every(({ performative }) => performative === 'inform');
      expect(content?.code === 'out-of-memory' && allAnswer, 'only that turn to fail', { content, after });
      return `its turn was stopped with ${content?.code}: ${content?.message} Both agents still answer`;
    },
  ],
];
