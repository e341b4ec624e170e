import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Aedes } from 'aedes';
import { scratchFolder } from './measuring.js';
import { peerFile } from './peers.js';
import { startProgram } from './processes.js';

export const REQUESTS = 'bench/requests';
export const REPLIES = 'bench/replies';

/** Node-RED's defaults, except that it stays on loopback and reports to nobody. */
const SETTINGS = {
  uiHost: '127.0.0.1',
  uiPort: 0,
  flowFile: 'flows.json',
  credentialSecret: false,
  telemetry: { enabled: false, updateNotification: false },
};

/** @returns a way to start Node-RED on this flow, as often as wanted, with the same data folder */
export function prepareNodeRed(flow) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'settings.js'), `module.exports = ${JSON.stringify(SETTINGS)};`);
  writeFileSync(join(folder, 'flows.json'), JSON.stringify(flow));
  const program = peerFile('node_modules/node-red/red.js');
  // The heap limit is the one that Node-RED's own service for the Raspberry Pi sets.
  return () => startProgram(['--max-old-space-size=256', program, '--userDir', folder, '--no-telemetry']);
}

/** MQTT in, then `count` function nodes that each count the request and reply, then MQTT out. */
export function counterFlow(port, count) {
  const func = `const total = (context.get('total') ?? 0) + msg.payload.content.args.amount;
    context.set('total', total);
    return { payload: { performative: 'inform', content: { total }, inReplyTo: msg.payload.replyWith } };`;
  const counters = Array.from({ length: count }, (_, index) => `counter-${index}`);
  const mqtt = { z: 'flow', broker: 'broker', qos: '0' };
  return [
    { id: 'flow', type: 'tab' },
    { id: 'broker', type: 'mqtt-broker', broker: '127.0.0.1', port, protocolVersion: '4' },
    { ...mqtt, id: 'in', type: 'mqtt in', topic: REQUESTS, datatype: 'json', wires: [counters] },
    ...counters.map((id) => ({ id, z: 'flow', type: 'function', func, outputs: 1, wires: [['out']] })),
    { ...mqtt, id: 'out', type: 'mqtt out', topic: REPLIES, wires: [] },
  ];
}

/** The broker that a gateway embeds, on its own. */
export async function startBroker() {
  const broker = await Aedes.createBroker();
  const server = createServer({ noDelay: true }, broker.handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { broker, port: server.address().port, close: () => broker.close(() => server.close()) };
}
