// Figures that follow from the protocol and the line, not the machine: the real gateway and device on a virtual clock.
import { PALM } from '../../runtime/base/profiles.ts';
import { SerialLink } from '../../test/support/links.ts';
import { sign, World } from '../../test/support/world.ts';

const HOUR = 3_600_000;

async function connect(faults, options, seed) {
  const world = new World(seed);
  const device = world.addDevice('handheld', options);
  const link = new SerialLink(world, device, faults);
  await world.start();
  await world.install(device, sign('on: { request() {}, inform() {} }', { name: 'sensor', memory: '256KiB' }));
  await world.pass(10_000);
  const send = (fields) =>
    world.gateway.node.operator.send({ performative: 'inform', receivers: ['sensor@handheld'], ...fields });
  return { world, device, link, send, isDrained: () => world.statusOf('handheld').queued === 0 };
}

/** The fields of a typical request from JADE, with new ids each time. Gives bytes out, and all bytes both ways. */
export async function bytesOfRequest() {
  const { world, link, send } = await connect({}, { profile: PALM });
  const deliver = link.ends.gateway.receive;
  let figures;
  // Far enough that message numbers have reached their usual width.
  for (let count = 1; count <= 300; count++) {
    const before = { out: link.to.device.bytes, all: link.bytes };
    let out;
    link.ends.gateway.receive = (chunk) => {
      out ??= link.to.device.bytes - before.out;
      deliver(chunk);
    };
    const ids = { conversationId: `c-${1000 + count}`, replyWith: `r-${count}` };
    const terms = { language: 'fipa-sl0', ontology: 'sensors', protocol: 'fipa-request' };
    void send({ performative: 'request', content: '(read temperature)', ...terms, ...ids });
    await world.pass(500);
    figures = { out, all: link.bytes - before.all };
  }
  return figures;
}

/** Incompressible bytes delivered, as a percentage of what the line could carry in that time. */
export async function usefulShare(faults, bytes) {
  const { world, send, isDrained } = await connect(faults);
  for (let sent = 0; sent < bytes; sent += 50_000) void send({ priority: 'bulk', content: world.randomBytes(50_000) });
  const milliseconds = await world.until(isDrained, 24 * HOUR);
  return (100 * bytes) / ((faults.baud / 10_000) * milliseconds);
}

/** The worst of 100 urgent messages during a bulk transfer, from the send to the receiver's commit. */
export async function urgentDelay() {
  const { world, device, send } = await connect({ baud: 19_200 });
  for (let count = 0; count < 10; count++) void send({ priority: 'bulk', content: world.randomBytes(50_000) });
  let worst = 0;
  for (let count = 1; count <= 100; count++) {
    await world.pass(500 + world.random() * 1000);
    const start = world.now;
    void send({ priority: 'urgent', content: { alarm: 'high water', count } });
    await world.until(() => device.up.channel.intake.latest()[0]?.[1] === count);
    await world.run(device.node.services.journal.committed());
    worst = Math.max(worst, world.now - start);
  }
  return worst;
}

export async function idleBytesAnHour() {
  const { world, link } = await connect({});
  const before = link.bytes;
  await world.pass(24 * HOUR);
  return (link.bytes - before) / 24;
}

/** The slower end, in seconds, when the cut comes just after a heartbeat. */
export async function timeToNoticeCut() {
  const { world, device, link } = await connect({});
  const before = link.bytes;
  await world.until(() => link.bytes > before);
  await world.pass(200);
  link.isCut = true;
  return (await world.until(() => !device.up.link && world.statusOf('handheld').state === 'offline')) / 1000;
}
