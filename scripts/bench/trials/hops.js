// The gateway runs in this process, with its own broker. The device is a process of its own. Both flush to disk.

import { compile } from '../../../cli/building/compile.ts';
import { giveOrder } from '../../../gateway/core/devices/orders.ts';
import { locationsFeature } from '../../../gateway/features/locations/feature.ts';
import { startGateway } from '../../../gateway/server.ts';
import { signBundle } from '../../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../../runtime/bundle/cose.ts';
import { formatJoinToken } from '../../../runtime/link/join-token.ts';
import { ask } from '../../../runtime/node/commands/ask.ts';
import { randomBytes } from '../../../runtime/platform/node/system.ts';
import { median, scratchFolder } from '../measuring.js';
import { startProgram } from '../processes.js';
import { defineTrial } from '../trial.js';

const PATIENCE = { wait: 60_000 };
const HOPS = 100;
const WARM_UP_ROUNDS = 10;
const ROUNDS = 11;

await defineTrial(async () => {
  const key = randomBytes(32);
  const settings = { host: '127.0.0.1', port: 0, linePort: 0, mqttPort: 0, links: [], onLog() {} };
  settings.visitors = { publishers: ['*'], grants: ['move'] };
  const { gateway, mqtt } = await startGateway({ ...settings, data: scratchFolder(), rootKey: publicKeyOf(key) });
  const token = formatJoinToken(await gateway.enroll('pi', 60_000));
  const device = startProgram(['dist/midge.js', 'device', '--join', token, '--mqtt', mqtt, '--data', scratchFolder()]);
  const { code } = await compile('scripts/bench/hopper');
  const bundle = signBundle({ name: 'hopper', version: '1.0.0', grants: ['move'] }, code, key);
  await device.until(giveOrder(gateway, { node: 'pi', action: 'install', args: { bundle } }, PATIENCE));

  const times = [];
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    const start = performance.now();
    const { reply } = await ask(
      gateway.node,
      { performative: 'request', receivers: ['hopper@pi'], content: HOPS },
      PATIENCE,
    );
    if (reply?.content !== 1024) throw new Error(`the hopper answered ${JSON.stringify(reply)}.`);
    times.push((performance.now() - start) / HOPS);
  }
  if (gateway.use(locationsFeature).registry.get('hopper@pi').logged !== times.length * HOPS)
    throw new Error('some hops were not made.');
  await device.stop();
  return median(times.slice(WARM_UP_ROUNDS));
});
