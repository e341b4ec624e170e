import { bytesOfChange, pauseOfSwap, rolloutTo, saveToRunning, timeAt9600 } from '../deploy/figures.js';
import { nodeRedPause } from '../deploy/node-red-pause.js';
import { atMost } from '../targets.js';

export async function* deploy() {
  for (const size of ['20 KB', '200 KB']) {
    const { first, change } = await bytesOfChange(size);
    yield { name: `bytes to the device for a first install, ${size}`, ours: first };
    yield atMost(`bytes to the device for a one-line change, ${size}`, change, 300);
    const { fromFile, fromFolder } = await timeAt9600(size);
    yield atMost(`ms for that change at 9,600 baud, ${size}`, fromFile, 1000);
    yield { name: `the same, building and signing included, ${size}`, ours: fromFolder };
    const pause = { name: `ms of pause seen by the swapped agent, ${size}`, ours: await pauseOfSwap(size) };
    yield {
      ...(size === '20 KB' ? atMost(pause.name, pause.ours, 15) : pause),
      peer: await nodeRedPause(size, 'full'),
    };
    yield {
      name: 'the same, against a deploy of modified nodes only',
      ours: pause.ours,
      peer: await nodeRedPause(size, 'nodes'),
    };
    yield atMost(`ms from save to running in midge dev, ${size}`, await saveToRunning(size), 300);
  }
  const { first, change, inWaves } = await rolloutTo(1000);
  yield atMost('seconds for a first install on 1,000 simulated handhelds', first, 30);
  yield atMost('seconds for a one-line change to them', change, 30);
  yield atMost('the same in five waves, each past a probation of 1 s', inWaves, 30);
}
