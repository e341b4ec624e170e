import { promisify } from 'node:util';
import { settledMemoryOf } from './measuring.js';
import { counterFlow, prepareNodeRed, REPLIES, REQUESTS, startBroker } from './node-red.js';
import { checkReply, requestTo } from './workload.js';

/** Node-RED with `count` function nodes, stopped, and a request waiting for it at the broker. */
export async function nodeRedFootprint(count) {
  const { broker, port, close } = await startBroker();
  const start = prepareNodeRed(counterFlow(port, count));
  const payload = JSON.stringify(requestTo('counter@bench', 0));
  await promisify(broker.publish).call(broker, { topic: REQUESTS, payload, retain: true, qos: 0 });
  let onReply;
  await promisify(broker.subscribe).call(broker, REPLIES, (packet, done) => {
    checkReply(JSON.parse(packet.payload));
    onReply();
    done();
  });

  async function run(replies, measure) {
    let left = replies;
    const answered = new Promise((resolve) => {
      onReply = () => --left === 0 && resolve();
    });
    const startedAt = performance.now();
    const nodeRed = start();
    await nodeRed.until(answered);
    const figure = await measure(nodeRed, startedAt);
    await nodeRed.stop();
    return figure;
  }
  return {
    startTime: () => run(1, (_, startedAt) => performance.now() - startedAt),
    memory: () => run(count, ({ pid }) => settledMemoryOf(pid)),
    close,
  };
}
