// Installs many agents on one durable node, and has each answer a message.
import { BenchNode } from '../bench-node.js';
import { memoryOf } from '../measuring.js';
import { defineTrial } from '../trial.js';

await defineTrial(async ({ code, agents }) => {
  let peak = 0;
  const sample = () => {
    peak = Math.max(peak, memoryOf(process.pid, 'RssAnon'));
  };
  setInterval(sample, 20);
  const node = await BenchNode.open({ code, isDurable: true });
  const start = performance.now();
  await node.ask(await node.install(agents), agents);
  sample();
  return { peak, seconds: (performance.now() - start) / 1000 };
});
