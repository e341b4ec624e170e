import { expect, test } from 'vitest';
import { VirtualClock } from '../../../runtime/base/virtual-clock.ts';
import { HelloQueue } from './hello-queue.ts';

test('in a crowd, each path is answered in its turn, and only on its latest hello', async () => {
  const clock = new VirtualClock(0, async () => undefined);
  const answered = [];
  const queue = new HelloQueue(
    clock,
    ({ id }, [attempt]) => answered.push(`${id}/${attempt}`),
    () => undefined,
  );
  const ids = Array.from({ length: 100 }, (_, id) => id);
  for (const id of ids) queue.add({ id }, Uint8Array.of(1));
  for (const id of ids.slice(32)) queue.add({ id }, Uint8Array.of(2));
  expect(answered).toHaveLength(32);
  await clock.advance(0);
  expect(answered).toEqual(ids.map((id) => `${id}/${id < 32 ? 1 : 2}`));
});

test('a retry costs nothing while the fleet is deciding about the hello before it, unless that takes too long', async () => {
  const clock = new VirtualClock(0, async () => undefined);
  const [path, decisions] = [{ id: 'path' }, []];
  const queue = new HelloQueue(
    clock,
    () => decisions.push(queue.awaitDecision(path)),
    () => undefined,
  );
  const answeredAfter = async (milliseconds) => {
    await clock.advance(milliseconds);
    queue.add(path, Uint8Array.of(1));
    return decisions.length;
  };
  expect([await answeredAfter(0), await answeredAfter(1000), await answeredAfter(8000)]).toEqual([1, 1, 2]);
  decisions.at(-1)();
  expect(await answeredAfter(0)).toBe(3);
});
