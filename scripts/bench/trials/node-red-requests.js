import { once } from 'node:events';
import { connectAsync } from 'mqtt';
import { loopFigures } from '../closed-loop.js';
import { counterFlow, prepareNodeRed, REPLIES, REQUESTS } from '../node-red.js';
import { defineTrial } from '../trial.js';
import { checkReply, requestTo } from '../workload.js';

await defineTrial(async ({ mqtt }) => {
  const client = await connectAsync(mqtt);
  client.stream.setNoDelay(true);
  await client.subscribeAsync(REPLIES);
  // Retained, so that its reply shows when Node-RED is listening.
  client.publish(REQUESTS, JSON.stringify(requestTo('counter@pi', 0)), { retain: true });
  const nodeRed = prepareNodeRed(counterFlow(Number(new URL(mqtt).port), 1))();
  await nodeRed.until(once(client, 'message'));

  const waiting = new Map();
  client.on('message', (_, payload) => {
    const reply = JSON.parse(payload);
    checkReply(reply);
    waiting.get(reply.inReplyTo)();
    waiting.delete(reply.inReplyTo);
  });
  let number = 1;
  const request = () =>
    new Promise((resolve) => {
      const message = requestTo('counter@pi', number++);
      waiting.set(message.replyWith, resolve);
      client.publish(REQUESTS, JSON.stringify(message));
    });
  const figures = await loopFigures(request, nodeRed.pid);
  await nodeRed.stop();
  return figures;
});
