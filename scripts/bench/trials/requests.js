// The gateway runs in this process, which asks it as its HTTP API would. The device is a process of its own.
import { compile } from '../../../cli/building/compile.ts';
import { giveOrder } from '../../../gateway/core/devices/orders.ts';
import { startGateway } from '../../../gateway/server.ts';
import { signBundle } from '../../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../../runtime/bundle/cose.ts';
import { formatJoinToken } from '../../../runtime/link/join-token.ts';
import { ask } from '../../../runtime/node/commands/ask.ts';
import { randomBytes } from '../../../runtime/platform/node/system.ts';
import { loopFigures } from '../closed-loop.js';
import { scratchFolder } from '../measuring.js';
import { startProgram } from '../processes.js';
import { slowDownDisk } from '../slow-disk.js';
import { defineTrial } from '../trial.js';
import { checkReply, requestTo } from '../workload.js';

const PATIENCE = { wait: 60_000 };

await defineTrial(async ({ mqtt, flush = 0 }) => {
  if (flush > 0) slowDownDisk(flush);
  const key = randomBytes(32);
  const ports = { host: '127.0.0.1', port: 0, linePort: 0, mqttPort: 0 };
  const links = [{ kind: 'mqtt', address: mqtt }];
  const { gateway } = await startGateway({
    ...ports,
    links,
    data: scratchFolder(),
    rootKey: publicKeyOf(key),
    onLog() {},
  });
  const [token, data] = [formatJoinToken(await gateway.enroll('pi', 60_000)), scratchFolder()];
  const device = startProgram(
    flush > 0
      ? ['scripts/bench/dist/trials/slow-device.js', JSON.stringify({ token, mqtt, data, flush })]
      : ['dist/midge.js', 'device', '--join', token, '--mqtt', mqtt, '--data', data],
  );
  const { code } = await compile('scripts/bench/counter');
  const bundle = signBundle({ name: 'counter', version: '1.0.0' }, code, key);
  await device.until(giveOrder(gateway, { node: 'pi', action: 'install', args: { bundle } }, PATIENCE));

  let number = 0;
  const request = async () => checkReply((await ask(gateway.node, requestTo('counter@pi', number++), PATIENCE)).reply);
  const figures = await loopFigures(request, device.pid, flush > 0 ? 50 : undefined);
  await device.stop();
  return figures;
});
