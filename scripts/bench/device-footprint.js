import { Fleet } from './fleet.js';
import { settledMemoryOf } from './measuring.js';

const DEVICE = 'pi-1';

/** A device with `count` agents, stopped. Each time that it starts, requests are waiting for it at the gateway. */
export async function deviceFootprint(count) {
  const fleet = await Fleet.start();
  const start = await fleet.enroll(DEVICE);
  const names = Array.from({ length: count }, (_, index) => `counter-${index}`);
  const first = start();
  for (const name of names) await first.until(fleet.deployCounter(DEVICE, name));
  await first.stop();

  async function run(asked, measure) {
    const answered = Promise.all(asked.map((name) => fleet.askCounter(DEVICE, name)));
    const startedAt = performance.now();
    const device = start();
    await device.until(answered);
    const figure = await measure(device, startedAt);
    await device.stop();
    return figure;
  }
  return {
    startTime: () => run(names.slice(-1), (_, startedAt) => performance.now() - startedAt),
    memory: () => run(names, ({ pid }) => settledMemoryOf(pid)),
    close: () => fleet.close(),
  };
}
