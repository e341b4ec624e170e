import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { readBits, writeBits } from '../../../runtime/fipa/bit-form.ts';
import { readPost, writePost } from '../../../runtime/fipa/http-form.ts';
import { readKqml, writeKqml } from '../../../runtime/fipa/kqml-form.ts';
import { readString, writeString } from '../../../runtime/fipa/string-form.ts';
import { readXml, writeXml } from '../../../runtime/fipa/xml-form.ts';
import { jadeArguments } from '../../../test/jade/command.js';
import { Fleet } from '../fleet.js';
import { median, processorMillisecondsOf, scratchFolder } from '../measuring.js';
import { freePort } from '../mosquitto.js';
import { startProgram } from '../processes.js';
import { atMost } from '../targets.js';

const PAIRS = Array.from({ length: 50 }, (_, pair) => `rally-${pair}`);
/** Long enough for Java's compiler. */
const WARM_UP = 10_000;
const MEASURED = 5000;

const CODECS = {
  'fipa-string': (message) => readString(writeString(message)),
  'fipa-xml': (message) => readXml(writeXml(message)),
  'fipa-bits': (message) => readBits(writeBits(message)),
  kqml: (message) => readKqml(writeKqml(message)),
  'fipa-http': (message) => readPost(writePost(message, { url: new URL('http://127.0.0.1/acc') })).message,
};

export async function* bridge() {
  for (const [name, roundTrip] of Object.entries(CODECS)) {
    const [small, large] = [64 * 1024, 1024 * 1024].map((size) => millisecondsFor(roundTrip, size));
    yield { name: `ms to write and read 1 MiB of text, ${name}`, ours: large };
    yield atMost('the same, over the time for a sixteenth of it', large / small, 32);
  }
  const { JADE_JAR } = process.env;
  if (!JADE_JAR) console.error("Set JADE_JAR to the path of JADE's jar, to measure it too.");
  const runs = { ours: [], peer: [] };
  for (let round = 0; round < 3; round++) {
    runs.ours.push(await betweenGateways());
    if (JADE_JAR) runs.peer.push(await betweenJades());
  }
  const figures = (name) => ({
    ours: median(runs.ours.map((run) => run[name])),
    peer: median(runs.peer.map((run) => run[name])),
  });
  const { ours, peer } = figures('rate');
  const name = 'round trips a second over HTTP between two platforms, 50 pairs';
  yield { name, ours, peer, target: 'at least JADE', met: JADE_JAR ? ours >= peer : null };
  yield { name: 'µs of processor time a round trip, both platforms', ...figures('cost') };
}

/** Processor time, over 4 MiB of messages whatever their size. */
function millisecondsFor(roundTrip, size) {
  const content = '(level "tank <3>" 21.5) '.repeat(size / 24);
  const message = { performative: 'inform', sender: 'a@north', receivers: ['b@south'], content };
  const count = (4 * 1024 * 1024) / size;
  const times = Array.from({ length: 5 }, () => {
    const start = process.cpuUsage();
    for (let done = 0; done < count; done++)
      if (roundTrip(message).content !== content) throw new Error('the content changed.');
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000 / count;
  });
  return median(times);
}

const urlAt = (port) => `http://127.0.0.1:${port}/acc`;

async function measureReturns(processes, count) {
  const processorTime = () => processes.reduce((sum, { pid }) => sum + processorMillisecondsOf(pid), 0);
  await delay(WARM_UP);
  const [start, used, before] = [performance.now(), processorTime(), await count()];
  await delay(MEASURED);
  const returns = (await count()) - before;
  return { rate: (1000 * returns) / (performance.now() - start), cost: (1000 * (processorTime() - used)) / returns };
}

async function betweenGateways() {
  const ports = { north: await freePort(), south: await freePort() };
  const start = async (platform, other) => {
    const file = join(scratchFolder(), 'bridge.json');
    const peers = { [other]: { url: urlAt(ports[other]) } };
    writeFileSync(file, JSON.stringify({ platform, fipa: { port: ports[platform], peers } }));
    const fleet = await Fleet.start(undefined, { agent: 'scripts/bench/rally', flags: ['--bridge', file] });
    for (const name of PAIRS) await fleet.deployCounter('gateway', name);
    return fleet;
  };
  const [north, south] = [await start('north', 'south'), await start('south', 'north')];
  const askAll = (action) =>
    Promise.all(
      PAIRS.map((name) => {
        const message = { performative: 'request', receivers: [name], content: { action } };
        return north.post('messages', { message, wait: 60_000 });
      }),
    );
  await askAll('serve');
  const figures = await measureReturns([north.gateway, south.gateway], async () =>
    (await askAll('count')).reduce((sum, { reply }) => sum + reply.content, 0),
  );
  await Promise.all([north.close(), south.close()]);
  return figures;
}

async function betweenJades() {
  const ports = { north: await freePort(), south: await freePort() };
  const start = async (role, name, other) => {
    const args = jadeArguments(role, name, await freePort(), ports[name], other, urlAt(ports[other]));
    const platform = startProgram(args, { command: 'java', input: 'pipe', cwd: scratchFolder() });
    await platform.printed(/^ready$/m);
    return platform;
  };
  const south = await start('return', 'south', 'north');
  const north = await start('serve', 'north', 'south');
  let asked = 0;
  const figures = await measureReturns([north, south], async () => {
    north.stdin.write(`${++asked}\n`);
    return Number((await north.printed(new RegExp(`returns ${asked} (\\d+);`)))[1]);
  });
  await Promise.all([north.stop(), south.stop()]);
  return figures;
}
