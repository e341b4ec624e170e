import { median, processorMillisecondsOf, rateOf } from './measuring.js';

const IN_FLIGHT = 256;
const ROUND = 10_000;

async function runRound(request, count = ROUND) {
  let left = count;
  const caller = async () => {
    while (left-- > 0) await request();
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, caller));
  return count;
}

/** Microseconds of processor time that a process spends on each request. */
async function costOf(request, pid) {
  const before = processorMillisecondsOf(pid);
  const count = await runRound(request, 2 * ROUND);
  return (1000 * (processorMillisecondsOf(pid) - before)) / count;
}

/** The median milliseconds for a lone request, after as many again to warm up. */
async function latencyOf(request, count) {
  const times = [];
  while (times.length < 2 * count) {
    const start = performance.now();
    await request();
    times.push(performance.now() - start);
  }
  return median(times.slice(count));
}

/** @param pid the process that answers */
export const loopFigures = async (request, pid, loneRequests = 1000) => ({
  throughput: await rateOf(() => runRound(request)),
  cost: await costOf(request, pid),
  latency: await latencyOf(request, loneRequests),
});
