import { compile } from '../../../cli/building/compile.ts';
import { KiB, MiB } from '../../../runtime/base/units.ts';
import { deviceFootprint } from '../device-footprint.js';
import { sideBySide } from '../measuring.js';
import { nodeRedFootprint } from '../node-red-footprint.js';
import { peerTrial } from '../peers.js';
import { atMost } from '../targets.js';
import { ourTrial } from '../trial.js';

/** Turns a second in other conditions. They have no targets. */
const VARIANTS = {
  'durable (LMDB)': { isDurable: true },
  'durable, 10 ms flush': { isDurable: true, flush: 10 },
  'one at a time': { inFlight: 1 },
  'one at a time, durable': { inFlight: 1, isDurable: true },
  'one at a time, durable, 10 ms flush': { inFlight: 1, isDurable: true, flush: 10 },
  '4 KiB message and reply': { messageBytes: 4 * KiB },
  '256 KiB message and reply': { messageBytes: 256 * KiB, memory: '1MiB', inFlight: 16 },
  '100 KiB state': { stateBytes: 100 * KiB, memory: '1MiB', inFlight: 100 },
  '4 MiB heap, unused': { memory: '4MiB' },
  '4 MiB heap, 3.5 MiB in use': { memory: '4MiB', heapBytes: 3.5 * MiB, inFlight: 100 },
};

const HANG_BUDGETS = [1, 10, 100, 1000];

export async function* runtime() {
  const { code } = await compile('scripts/bench/counter');

  yield await faster('turns a second, one agent', 2, 'quickjs-emscripten', () => ourTrial('turns', { code }));
  for (const [name, settings] of Object.entries(VARIANTS)) {
    yield { name: `turns a second, ${name}`, ours: await ourTrial('turns', { code, ...settings }) };
  }
  yield await faster('wake, turn and sleep a second, 10,000 agents', 30, 'quickjs-wasi', () =>
    ourTrial('waking', { code, agents: 10_000 }),
  );

  for (const budget of HANG_BUDGETS) {
    const slowest = await ourTrial('hang', { code, turn: `${budget}ms` });
    yield atMost(`ms to stop a turn hung in a built-in, ${budget} ms budget`, slowest, 2 * budget + 100);
  }

  const sleeper = await ourTrial('sleepers', { code, messages: 1000 });
  yield atMost('KiB for a sleeping agent after 1,000 messages', sleeper, 5);

  const few = await ourTrial('crowd', { code, agents: 10_000 });
  const many = await ourTrial('crowd', { code, agents: 100_000 });
  yield atMost('peak anonymous MiB, 100,000 agents', many.peak, 256);
  yield { name: 'seconds to install and ask 100,000 agents', ours: many.seconds };
  yield atMost('time for 100,000 agents over time for 10,000', many.seconds / few.seconds, 12);

  yield* footprints(1, async function* (ours, peer) {
    yield smaller('ms from start to first handled message', 2, await sideBySide(ours.startTime, peer.startTime, 5));
  });
  yield* footprints(1000, async function* (ours, peer) {
    const name = 'ms from start to first handled message, 1,000 agents';
    yield { name, ...(await sideBySide(ours.startTime, peer.startTime)) };
    yield smaller('resident MiB, connected device, 1,000 agents', 3, await sideBySide(ours.memory, peer.memory, 1));
  });
}

async function* footprints(count, compare) {
  const both = [await deviceFootprint(count), await nodeRedFootprint(count)];
  yield* compare(...both);
  for (const footprint of both) await footprint.close();
}

function smaller(name, factor, { ours, peer }) {
  return { name, ours, peer, target: `1/${factor} of Node-RED`, met: ours * factor <= peer };
}

async function faster(name, factor, peerName, measure) {
  const { ours, peer } = await sideBySide(measure, () => peerTrial(peerName), 5);
  return { name, ours, peer, target: `${factor}x ${peerName}`, met: ours >= factor * peer };
}
