import { join } from 'node:path';
import { cachedDataVersionTag } from 'node:v8';
import { expect, test, vi } from 'vitest';
import { midge, scratch } from '../support/command.ts';

test("an embedded gateway and device never touch V8's flags or console.error, even while they commit", async () => {
  const folder = scratch();
  await midge(['keygen', join(folder, 'key')]);
  // The tag is derived from V8's version and flags.
  const flags = cachedDataVersionTag();
  const { error } = console;
  const replace = vi.fn();
  Object.defineProperty(console, 'error', { get: () => error, set: replace });
  try {
    const { startDevice } = await import('../../device/index.ts');
    const { startGateway } = await import('../../gateway/index.ts');
    const gateway = await startGateway({ data: join(folder, 'gateway'), trust: join(folder, 'key.pub') });
    const links = [{ mqtt: gateway.mqtt }];
    const device = await startDevice({ data: join(folder, 'pi'), join: await gateway.enroll('pi'), links });
    await device.send(
      { performative: 'inform', receivers: ['ops@gateway'], content: 'hello' },
      { wait: 0, expires: null },
    );
    expect((await gateway.inbox().next()).value.message.content).toBe('hello');
    await device.close();
    await gateway.close();
  } finally {
    Object.defineProperty(console, 'error', { value: error, writable: true });
  }
  expect(replace).not.toHaveBeenCalled();
  expect(cachedDataVersionTag()).toBe(flags);
});
