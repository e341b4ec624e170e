import { setTimeout as delay } from 'node:timers/promises';
import { compile } from '../../../cli/building/compile.ts';
import { prepareNodeRed } from '../node-red.js';
import { medianOf } from './figures.js';
import { Project, SIZES } from './project.js';

/** A function node that holds the agent's code, and notes the longest gap between the ticks of a 1 ms inject node. */
function flowWith(code) {
  const func = `const __midge = () => {}; if (msg.load) { ${code} }
    global.set('gap', Math.max(global.get('gap') ?? 0, Date.now() - (global.get('last') ?? Date.now())));
    global.set('last', Date.now());`;
  const read = `msg.payload = String(global.get('gap')); global.set('gap', 0); return msg;`;
  return [
    { id: 'flow', type: 'tab' },
    { id: 'beat', z: 'flow', type: 'inject', repeat: '0.001', props: [], wires: [['pump']] },
    { id: 'pump', z: 'flow', type: 'function', func, outputs: 0, wires: [] },
    { id: 'in', z: 'flow', type: 'http in', url: '/gap', method: 'get', wires: [['read']] },
    { id: 'read', z: 'flow', type: 'function', func: read, outputs: 1, wires: [['out']] },
    { id: 'out', z: 'flow', type: 'http response', wires: [] },
  ];
}

/** @param kind `full`, its default, or `nodes`, which restarts only those that changed */
export async function nodeRedPause(size, kind) {
  const project = new Project(SIZES[size]);
  const nextFlow = async () => flowWith((await compile(project.edit().folder)).code);
  const nodeRed = prepareNodeRed(await nextFlow())();
  const [, url] = await nodeRed.printed(/running at (\S+)\/[\s\S]*Started flows/);
  const takeGap = async () => Number(await (await fetch(`${url}/gap`)).text());
  const headers = { 'content-type': 'application/json', 'node-red-deployment-type': kind };
  const figure = await medianOf(async () => {
    const body = JSON.stringify(await nextFlow());
    await takeGap();
    const { ok } = await fetch(`${url}/flows`, { method: 'POST', headers, body });
    if (!ok) throw new Error('Node-RED refused the flow.');
    await delay(200);
    return takeGap();
  });
  await nodeRed.stop();
  return figure;
}
