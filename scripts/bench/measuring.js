import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const WARM_UP_MILLISECONDS = 1000;
const SETTLING_MILLISECONDS = 5000;
const MEASURED_MILLISECONDS = 1500;

export const median = (figures) => figures.toSorted((a, b) => a - b)[figures.length >> 1];

/** Operations a second, after a warm-up. `work` does some, and returns how many. */
export async function rateOf(work) {
  await repeatFor(WARM_UP_MILLISECONDS, work);
  return repeatFor(MEASURED_MILLISECONDS, work);
}

async function repeatFor(milliseconds, work) {
  const start = performance.now();
  let count = 0;
  while (performance.now() - start < milliseconds) count += await work();
  return (count * 1000) / (performance.now() - start);
}

/** Takes turns between the two, so that a change in the machine's load falls on both. Gives their medians. */
export async function sideBySide(ours, peer, rounds = 3) {
  const results = { ours: [], peer: [] };
  for (let round = 0; round < rounds; round++) {
    results.ours.push(await ours());
    results.peer.push(await peer());
  }
  return { ours: median(results.ours), peer: median(results.peer) };
}

/** A line of Linux's account of a process, such as `VmRSS` or `RssAnon`, in MiB. */
export function memoryOf(pid, kind) {
  return Number(new RegExp(`^${kind}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** The processor time that a process has used, in all its threads. Linux counts it in hundredths of a second. */
export function processorMillisecondsOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
  return 10 * (Number(user) + Number(system));
}

/** Resident MiB, once a process has been left alone for a while. */
export async function settledMemoryOf(pid) {
  await delay(SETTLING_MILLISECONDS);
  return memoryOf(pid, 'VmRSS');
}

let scratch;

/** A folder that goes when the process ends. */
export function scratchFolder() {
  if (!scratch) process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));
  scratch ??= mkdtempSync(join(tmpdir(), 'midge-bench-'));
  return mkdtempSync(join(scratch, 'part-'));
}
