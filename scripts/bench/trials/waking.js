// Turns a second going round many agents, on a node with room for only one to be awake.
import { PI } from '../../../runtime/base/profiles.ts';
import { KiB } from '../../../runtime/base/units.ts';
import { BenchNode } from '../bench-node.js';
import { rateOf } from '../measuring.js';
import { defineTrial } from '../trial.js';

await defineTrial(async ({ code, agents }) => {
  const node = await BenchNode.open({ code, profile: { ...PI, heap: 128 * KiB } });
  const names = await node.install(agents);
  return rateOf(() => node.ask(names, agents));
});
