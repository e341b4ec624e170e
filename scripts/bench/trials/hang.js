// The most milliseconds from a request that hangs in a built-in until its `timeout` is committed.
import { BenchNode } from '../bench-node.js';
import { defineTrial } from '../trial.js';

const AGENTS = 5;

function checkTimeout(reply) {
  if (reply.content.code !== 'timeout') throw new Error(`The hung turn answered ${JSON.stringify(reply)}.`);
}

await defineTrial(async (settings) => {
  const node = await BenchNode.open(settings);
  const times = [];
  // Each hangs once, since an agent that keeps at it is made to rest.
  for (const name of await node.install(AGENTS)) {
    await node.ask([name], 1);
    const start = performance.now();
    await node.ask([name], 1, { content: { action: 'hang' }, check: checkTimeout });
    times.push(performance.now() - start);
  }
  return Math.max(...times);
});
