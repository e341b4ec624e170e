// Figures that follow from the protocol and the line: the real gateway and device on a virtual clock.

import { SEVERITIES } from '../../runtime/features/reports/report.ts';
import { Field, shipped } from '../../test/support/field.ts';

const KINDS = ['flood', 'bridge', 'road', 'mudslide', 'evacuation'];

/** The same for the same index: somewhere in a square of about 200 km, with a note of 40 characters. */
export const sampleReport = (index) => ({
  kind: KINDS[index % KINDS.length],
  severity: SEVERITIES[index % SEVERITIES.length],
  position: { lat: 13 + ((index * 0.618_034) % 2), lon: -88 + ((index * 0.414_214) % 2) },
  notes: `Water over the road at marker ${index}`.padEnd(40, '.'),
});

/** Gives the first report of a session, and the worst of reports 281 to 300: bytes out, and all bytes both ways. */
export async function bytesOfReport() {
  const field = await Field.start();
  const { world, link } = field;
  await world.pass(10_000);
  const deliver = link.ends.device.receive;
  const figures = [];
  for (let index = 0; index < 300; index++) {
    const before = { out: link.to.gateway.bytes, all: link.bytes };
    let out;
    link.ends.device.receive = (chunk) => {
      out ??= link.to.gateway.bytes - before.out;
      deliver(chunk);
    };
    await field.file(sampleReport(index));
    await world.pass(500);
    figures.push({ out, all: link.bytes - before.all });
  }
  if ((await field.api('GET /v1/reports/counts')).total !== 300) throw new Error('Some reports did not arrive.');
  const worst = (name) => Math.max(...figures.slice(-20).map((figure) => figure[name]));
  return { first: figures[0].out, out: worst('out'), all: worst('all') };
}

/** From the API call until the first status is on the gateway's disk, with no names shortened yet. */
export async function subscribeTime() {
  const field = await Field.start({ baud: 19_200, delay: 200 });
  const { world, handheld } = field;
  const address = 'status-monitor@handheld';
  world.flushTime = () => 10;
  await world.install(handheld, await shipped('status-monitor'), { config: { subject: 'Ana Reyes' } });
  await handheld.call(address, 'update', { position: { lat: 13.3012, lon: -87.1901 }, pulse: 72, temperature: 36.8 });
  await world.pass(10_000);
  const start = world.now;
  const { status } = await field.api('POST /v1/units/:address/subscription', { address, wait: 10_000 });
  if (status?.vitals.pulse !== 72) throw new Error('No update came.');
  return world.now - start;
}
