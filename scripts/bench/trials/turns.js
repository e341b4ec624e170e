// Turns a second for one agent.
import { BenchNode } from '../bench-node.js';
import { rateOf } from '../measuring.js';
import { defineTrial } from '../trial.js';

/** Each is 50 bytes in CBOR. */
const recordsOf = (bytes) =>
  Array.from({ length: bytes / 50 }, (_, id) => ({
    id: 1000 + id,
    place: `site ${1000 + id}`,
    level: 0.5 + id,
    open: true,
  }));

await defineTrial(async ({ inFlight = 1000, messageBytes, stateBytes, heapBytes = 0, ...settings }) => {
  const node = await BenchNode.open(settings);
  const names = await node.install(1);
  const args = { heapBytes, records: stateBytes ? recordsOf(stateBytes) : null };
  await node.ask(names, 1, { content: { action: 'grow', args } });
  const padding = messageBytes && Buffer.alloc(messageBytes, 'x').toString();
  return rateOf(() => node.ask(names, inFlight * 10, { inFlight, padding }));
});
