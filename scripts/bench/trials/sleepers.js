// KiB of RAM for each sleeping agent, the host's own records included.
import { setTimeout as delay } from 'node:timers/promises';
import { BenchNode } from '../bench-node.js';
import { defineTrial } from '../trial.js';

const AGENTS = 1000;

await defineTrial(async ({ code, messages }) => {
  const node = await BenchNode.open({ code, isDurable: true });
  const bytesAfterAdding = async (count) => {
    const names = await node.install(count);
    for (const name of names) await node.ask([name], messages);
    for (const name of names) while ((await node.host.inspect(name)).awake) await delay(100);
    // V8 frees buffers and unused code only after several collections. Freed later, they would hide the agents' cost.
    for (let pass = 0; pass < 12; pass++) await delay(50, globalThis.gc());
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  };
  // The first agents pay for what all of them share.
  const before = await bytesAfterAdding(100);
  return ((await bytesAfterAdding(AGENTS)) - before) / AGENTS / 1024;
});
