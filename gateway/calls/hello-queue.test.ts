import { expect, test } from 'vitest';
import { VirtualClock } from '../../runtime/virtual-clock.ts';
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
