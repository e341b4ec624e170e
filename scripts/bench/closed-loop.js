import { median, rateOf } from './measuring.js';

const ROUND = 10_000;

/** Requests answered a second, with `inFlight` always under way. */
export function throughputOf(request, inFlight) {
  return rateOf(async () => {
    let left = ROUND;
    const caller = async () => {
      while (left-- > 0) await request();
    };
    await Promise.all(Array.from({ length: inFlight }, caller));
    return ROUND;
  });
}

/** The median milliseconds for a lone request, after as many again to warm up. */
export async function latencyOf(request, count) {
  const times = [];
  while (times.length < 2 * count) {
    const start = performance.now();
    await request();
    times.push(performance.now() - start);
  }
  return median(times.slice(count));
}

export const loopFigures = async (request, count = 2000) => ({
  throughput: await throughputOf(request, 256),
  latency: await latencyOf(request, count),
});
