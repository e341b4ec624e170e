import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { buildAgent } from '../../../cli/building/build-agent.ts';
import { createEngine } from '../../../runtime/platform/node/engine-platform.ts';
import { SerialLink } from '../../../test/support/links.ts';
import { MINUTE, OperatedFleet } from '../../../test/support/operated-fleet.ts';
import { ROOT_SECRET } from '../../../test/support/world.ts';
import { Fleet } from '../fleet.js';
import { median } from '../measuring.js';
import { startProgram } from '../processes.js';
import { MIDGE, midge, Project, SIZES } from './project.js';

const ROUNDS = 9;

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function medianOf(measure, rounds = ROUNDS) {
  const figures = [];
  while (figures.length < rounds) figures.push(await measure());
  return median(figures);
}

/** All that goes to the device from the command to the end of probation: the order, its framing and every acknowledgement. */
export async function bytesOfChange(size) {
  const [project, engine] = [new Project(SIZES[size]), createEngine()];
  const fleet = await OperatedFleet.of({ 'pi-1': '' }, { Link: SerialLink });
  const deploy = async () => {
    const { bytes } = await buildAgent(project.edit().folder, ROOT_SECRET, engine);
    // Just after a heartbeat, so that none is counted.
    const { presence } = fleet.gateway.up.fleet.find('pi-1');
    const heard = presence.lastHeardAt;
    await fleet.until(() => presence.lastHeardAt > heard);
    await fleet.pass(5000);
    const before = fleet.links['pi-1'].to.device.bytes;
    const id = await fleet.deploy(bytes, 'pi-1');
    await fleet.pass(2 * MINUTE);
    if ((await fleet.progress(id))['pi-1'] !== 'done') throw new Error('The change did not arrive.');
    return fleet.links['pi-1'].to.device.bytes - before;
  };
  return { first: await deploy(), change: await deploy() };
}

/** A real gateway with real simulated devices. */
async function withDevices(count, simOptions, measure) {
  const fleet = await Fleet.start();
  const [data, key] = ['gateway', 'fleet.key'].map((name) => join(fleet.folder, name));
  const sim = startProgram([
    MIDGE,
    'sim',
    'd',
    '--count',
    `${count}`,
    '--gateway-data',
    data,
    '--data',
    fleet.folder,
    ...simOptions,
  ]);
  const online = async () =>
    (await (await fleet.get('devices')).json()).devices.filter(({ state }) => state === 'online');
  while ((await sim.until(online())).length < count) await delay(200);
  const deploy = (what, ...options) => midge('deploy', what, '--to', 'all', '--data', data, '--key', key, ...options);
  try {
    return await measure({ fleet, key, deploy });
  } finally {
    await Promise.all([sim.stop(), fleet.close()]);
  }
}

/** From starting `midge deploy` until it ends, having heard from the device. */
export const timeAt9600 = (size) =>
  withDevices(1, ['--baud', '9600', '--profile', 'pi'], async ({ key, deploy }) => {
    const project = new Project(SIZES[size]);
    await deploy(project.folder, '--timeout', '5m');
    const fromFile = await medianOf(async () => {
      const file = await project.edit().build(key);
      return timed(() => deploy(file));
    }, 5);
    return {
      fromFile,
      fromFolder: await medianOf(() => delay(500).then(() => timed(() => deploy(project.edit().folder))), 5),
    };
  });

/** The longest gap between two ticks of a 1 ms timer, across a swap. */
export const pauseOfSwap = (size) =>
  withDevices(1, ['--profile', 'pi'], async ({ fleet, key, deploy }) => {
    const project = new Project(SIZES[size]);
    const call = async (action) => {
      const message = { performative: 'request', receivers: ['pump@d-1'], content: { action } };
      return (await fleet.post('messages', { message, wait: 10_000 })).reply.content;
    };
    await deploy(project.folder);
    return medianOf(async () => {
      const file = await project.edit().build(key);
      await call('watch');
      await deploy(file);
      await delay(50);
      return call('gap');
    });
  });

/** From writing the file until the new build's own log line is printed. */
export async function saveToRunning(size) {
  const project = new Project(SIZES[size]);
  const dev = startProgram([MIDGE, 'dev', project.folder]);
  const running = () => dev.printed(new RegExp(project.marker));
  await running();
  const figure = await medianOf(async () => {
    await delay(200);
    return timed(() => project.edit({ raisesVersion: false }) && running());
  });
  await dev.stop();
  return figure;
}

/** Handhelds, each on its own 19,200-baud line, from starting `midge deploy` until all run the version. */
export const rolloutTo = (count) =>
  withDevices(count, [], async ({ key, deploy }) => {
    const project = new Project(SIZES['20 KB']);
    const roll = async (...options) => {
      const file = await project.edit().build(key);
      return (await timed(() => deploy(file, '--timeout', '10m', ...options))) / 1000;
    };
    return {
      first: await roll(),
      change: await roll(),
      inWaves: await roll('--canary', '1%', '--probation', '1s', '--wait', '100%'),
    };
  });
