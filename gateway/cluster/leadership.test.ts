import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Leadership } from './leadership.ts';

function candidate() {
  const starts = [];
  const start = (fence) => new Promise((resolve) => starts.push({ fence, resolve }));
  const leadership = new Leadership({ start, onStarted() {}, onFailed() {}, notice() {} });
  const beat = (isOwnTurn) => setImmediate(leadership.review(isOwnTurn));
  return { leadership, starts, beat };
}

test('a start that is fenced, and so never ends, is given up for another', async () => {
  const { leadership, starts, beat } = candidate();
  await beat(true);
  starts[0].fence();
  await beat(true);
  const server = { close: async () => undefined };
  starts[1].resolve(server);
  starts[0].fence();
  await beat(true);
  expect([leadership.server, starts.length]).toEqual([server, 2]);
});

test('a turn that ends before it has begun claims nothing', async () => {
  const { leadership, starts, beat } = candidate();
  leadership.review(true);
  await beat(false);
  expect(starts).toEqual([]);
});
