import { median } from '../measuring.js';
import { startMosquitto } from '../mosquitto.js';
import { bytesOfRequest, idleBytesAnHour, timeToNoticeCut, urgentDelay, usefulShare } from '../serial-figures.js';
import { atLeast, atMost } from '../targets.js';
import { ourTrial } from '../trial.js';

/** Other lines than the one that the targets are for. */
const LINES = [
  { baud: 1200, delay: 2000, bitErrorRate: 0, bytes: 100_000 },
  { baud: 115_200, delay: 200, bitErrorRate: 1e-4, bytes: 1_000_000 },
  { baud: 921_600, delay: 0, bitErrorRate: 0, bytes: 4_000_000 },
  { baud: 921_600, delay: 2000, bitErrorRate: 0, bytes: 12_000_000 },
];

export async function* links() {
  const { out, all } = await bytesOfRequest();
  yield atMost("bytes on a serial line for JADE's typical request", out, 80);
  yield { name: 'the same with its acknowledgements, both ways', ours: all };
  const shareAt = (bitErrorRate) => usefulShare({ baud: 19_200, bitErrorRate }, 200_000);
  yield atLeast('useful % of 19,200 baud, clean', await shareAt(0), 88);
  yield atLeast('useful % of 19,200 baud, bit-error rate 1e-4', await shareAt(1e-4), 70);
  yield atLeast('useful % of 19,200 baud, bit-error rate 1e-3', await shareAt(1e-3), 1);
  for (const { bytes, ...line } of LINES) {
    const name = `useful % of ${line.baud.toLocaleString('en')} baud, ${line.delay} ms delay, bit-error rate ${line.bitErrorRate}`;
    yield { name, ours: await usefulShare(line, bytes) };
  }
  yield atMost('ms for an urgent message during a bulk transfer, worst of 100', await urgentDelay(), 300);
  yield atMost('idle bytes an hour, framing included', await idleBytesAnHour(), 2048);
  yield atMost('seconds to notice a dead idle link', await timeToNoticeCut(), 360);
  yield* overMqtt();
}

async function* overMqtt() {
  const broker = await startMosquitto();
  const settings = { mqtt: broker.url };
  const runs = { ours: [], peer: [] };
  for (let round = 0; round < 5; round++) {
    runs.ours.push(await ourTrial('requests', settings));
    runs.peer.push(await ourTrial('node-red-requests', settings));
  }
  const figure = (side, name) => median(runs[side].map((run) => run[name]));
  const [ours, peer] = [figure('ours', 'throughput'), figure('peer', 'throughput')];
  yield {
    name: 'requests a second through Mosquitto, 256 in flight',
    ours,
    peer,
    target: '2x Node-RED',
    met: ours >= 2 * peer,
  };
  yield {
    name: 'µs of processor time a request, in the process that answers',
    ours: figure('ours', 'cost'),
    peer: figure('peer', 'cost'),
  };
  yield {
    ...atMost('ms for one request and its reply, median', figure('ours', 'latency'), 3),
    peer: figure('peer', 'latency'),
  };
  const slow = await ourTrial('requests', { ...settings, flush: 10 });
  yield { name: 'requests a second, 10 ms flush at both ends', ours: slow.throughput };
  yield { name: 'ms for one request and its reply, 10 ms flush at both ends', ours: slow.latency };
  broker.stop();
}
