// Milliseconds from an input's event until the output's driver is told. The events come down a pipe from another
// process, as gpiomon's do, and carry their own time, so that any wait for a busy event loop counts.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { role } from '../../../device/drivers/kit/driver.ts';
import { Board, SILENT } from '../../../device/io/board.ts';
import { readConfig } from '../../../device/io/config.ts';
import { systemClock } from '../../../runtime/platform/node/system.ts';
import { REGISTER } from '../../../runtime/sdk/abi.ts';
import { BenchNode } from '../bench-node.js';
import { median } from '../measuring.js';
import { defineTrial } from '../trial.js';

const SLEEPERS = 1000;
const EVENTS = 500;
const TIME_TO_FALL_ASLEEP = 4500;

const microseconds = () => Number(process.hrtime.bigint() / 1000n);
const SOURCE = `const fire = () => { console.log((${microseconds})()); setTimeout(fire, 10 + 30 * Math.random()); }; fire();`;

const follower = (savesState) => `${REGISTER}({ state: { count: 0 },
  inputs: { edge(ctx, { value }) { ${savesState ? 'ctx.state.count++;' : ''} ctx.io.write('echo', value); } } })`;

const neighbourOf = (turnTime) => `const again = (ctx) => ctx.send({ performative: 'inform', receivers: [ctx.self] });
  ${REGISTER}({ state: { count: 0 }, start: again, on: { inform(ctx) {
    for (const end = Date.now() + ${turnTime}; Date.now() < end; );
    ctx.state.count++;
    again(ctx);
  } } })`;

await defineTrial(async ({ code, savesState, flush, neighbour }) => {
  const waiting = [];
  const times = [];
  let input;
  let finish;
  const write = (stamp) => {
    // Of several changes in one commit only the last is written, and that answers them all.
    while (waiting[0] <= stamp) times.push((microseconds() - waiting.shift()) / 1000);
    if (times.length >= EVENTS) finish();
  };
  const open = (_, wire) => {
    if (wire.safe === undefined) input = wire;
    return { write };
  };
  const fields = {
    inputs: { edge: { driver: 'bench' } },
    outputs: { echo: { driver: 'bench', min: 0, max: Number.MAX_SAFE_INTEGER } },
  };
  const bench = { input: role({ settings: {}, open }), output: role({ settings: {}, open }) };
  const drivers = new Board(await readConfig({ fields, folder: '.' }, { bench }), systemClock, SILENT);
  await drivers.open();

  const node = await BenchNode.open({ code, isDurable: true, flush, drivers });
  await node.ask(await node.install(SLEEPERS), SLEEPERS);
  await node.host.install(
    node.sign({ name: 'follower', grants: ['io:read:edge', 'io:write:echo'] }, follower(savesState)),
  );
  await delay(TIME_TO_FALL_ASLEEP);
  if (neighbour !== undefined) await node.host.install(node.sign({ name: 'neighbour' }, neighbourOf(neighbour)));

  const source = spawn(process.execPath, ['-e', SOURCE]);
  createInterface({ input: source.stdout }).on('line', (line) => {
    waiting.push(Number(line));
    input.sample(Number(line));
  });
  await new Promise((resolve) => {
    finish = resolve;
  });
  source.kill();
  if (neighbour !== undefined && (await node.host.inspect('neighbour')).turns < EVENTS / 2)
    throw new Error('The neighbour was not busy.');
  return { median: median(times), p99: times.toSorted((a, b) => a - b)[Math.ceil(times.length * 0.99) - 1] };
});
