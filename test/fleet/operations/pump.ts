import { role } from '../../../device/drivers/kit/driver.ts';
import { Board } from '../../../device/io/board.ts';
import { readConfig } from '../../../device/io/config.ts';
import { IoNotifier } from '../../../device/io/notifier.ts';
import { sign } from '../../support/world.ts';

/*
 * The agent that operators command. Each run of `set` is noted in its state under a random mark, reported in the same
 * turn, and switches an output. `last` is the very object that ends `runs`, and must still be after any restart.
 */
const PUMP = `state: { runs: [], last: null, wasSplit: false },
  actions: { set(ctx, { number, on, work, fails }) {
    const { state } = ctx;
    state.wasSplit ||= state.last !== (state.runs.at(-1) ?? null);
    for (let step = 0; step < work; step++);
    state.last = { number, on, mark: Math.random() };
    state.runs.push(state.last);
    ctx.io.write('pump', on);
    ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology: 'run', content: state.last });
    if (fails) throw new Error('refused by the agent');
  } }`;
const BUG = `start(ctx) { ctx.every('tick', 1000); }, timers: { tick() { throw new Error('bug'); } }`;

const releases = new Map();

/** Odd minor versions are broken: they start, and then fail every tick. */
export const isBroken = (version) => version.split('.')[1] % 2 === 1;

export function release(version) {
  const manifest = { name: 'pump', version, grants: ['io:write:pump', 'send:ops@gateway'] };
  if (!releases.has(version)) releases.set(version, sign(`${PUMP}, ${isBroken(version) ? BUG : ''}`, manifest));
  return releases.get(version);
}

/** Gives a device the real output logic, over a wire whose level goes to `onWrite`. */
export function wirePump(device, onWrite) {
  const wire = role({ settings: {}, open: () => ({ write: onWrite }) });
  device.openDrivers = async (clock) => {
    const fields = { outputs: { pump: { driver: 'wire' } } };
    const notifier = new IoNotifier();
    device.onOpened = ({ node }) => notifier.attach(node);
    const board = new Board(await readConfig({ fields, folder: '.' }, { wire: { output: wire } }), clock, notifier);
    await board.open();
    return board;
  };
}
