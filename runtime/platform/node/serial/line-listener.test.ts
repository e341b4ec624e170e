import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { LineListener } from './line-listener.ts';

async function startListener(limits) {
  const listener = new LineListener('127.0.0.1', 0, limits);
  const [lines, notices] = [new Set(), []];
  await listener.start({
    up: (path) => lines.add(path),
    down: (path) => lines.delete(path),
    notice: (text) => notices.push(text),
  });
  onTestFinished(() => listener.close());
  return { lines, notices, call: () => connect(listener.port, '127.0.0.1').resume() };
}

test('a full line listener turns callers away, says so once, and takes them again when there is room', async () => {
  const { lines, notices, call } = await startListener({ lines: 2, silence: 60_000 });
  const [first] = [call(), call()];
  await expect.poll(() => lines.size).toBe(2);
  await Promise.all([once(call(), 'close'), once(call(), 'close')]);
  expect(notices).toEqual([expect.stringContaining('its limit of 2 lines')]);
  first.destroy();
  await expect.poll(() => lines.size).toBe(1);
  call();
  await expect.poll(() => lines.size).toBe(2);
});

test('a connection that stays silent gives up its place', async () => {
  const { lines, call } = await startListener({ lines: 1, silence: 20 });
  await once(call(), 'close');
  await expect.poll(() => lines.size).toBe(0);
});
