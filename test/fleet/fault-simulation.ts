import { PRIORITIES } from '../../runtime/acl/message.ts';
import { DEFAULT_VISITORS } from '../../runtime/features/mobility/visitors.ts';
import { Cluster } from '../support/branches.ts';
import { sign, World } from '../support/world.ts';
import { auditCopies, BREEDER, BREEDERS, breedingOrder } from './breeders.ts';
import { buildLinks } from './faulty-links.ts';
import { areAtRest, ROVERS, stateOf, watchRovers } from './rovers.ts';

/** Notes each number that it gets in its state, and in the same turn passes some on, and moves if it is told to. */
const ledger = (name, grants) =>
  sign(
    `state: { got: {}, passed: {}, setOut: 0, landed: 0 },
   on: { inform(ctx, { sender, content: { number, passTo, goTo, timeout }, priority = 'normal' }) {
     (ctx.state.got[sender + ' ' + priority] ??= []).push(number);
     if (goTo) { ctx.state.setOut++; ctx.moveTo(goTo, { timeout }); }
     if (!passTo) return;
     (ctx.state.passed[passTo + ' ' + priority] ??= []).push(number);
     ctx.send({ performative: 'inform', receivers: [passTo], priority, content: { number } });
   } },
   arrive(ctx) { ctx.state.landed++; },
   moveFailed(ctx) { ctx.state.landed++; }`,
    { name, grants, accept: ['*'], travel: { lifetime: '300d' } },
  );
const LEDGER = ledger('ledger', ['send:*']);
const ROVER = ledger('rover', ['send:*', 'move']);

const STORM = 120_000;
const MESSAGES = 40;
const BURSTS = 8;
const COPIES = 30;
const MISHAPS = 10;

/**
 * Runs a small fleet through two minutes of lost, repeated, reordered and corrupted packets, cut links and power
 * cuts, lets it recover, and returns each way in which "once and in order" failed.
 * @param hasRovers whether most messages are for agents that keep moving, each of which must always be in one place
 * @param hasCopies whether agents also clone and spawn
 * @param hasBranches whether most links lead to other gateways, which also crash, and stall in mid-write
 * @param sabotage is given each node as it boots, to show that a fault would be caught
 */
export async function simulateFaults(seed, conditions = {}, world = new World(seed)) {
  const { sabotage = () => undefined, hasRovers, hasCopies, hasBranches } = conditions;
  const { random, gateway } = world;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const slowestFlush = pick([2, 40, 400]);
  const cluster = hasBranches && new Cluster(world);
  if (cluster) world.nextAnswerer = () => pick([gateway, ...world.branches, ...world.branches]);
  const links = buildLinks(world, pick);
  const boxes = [gateway, ...world.devices];
  world.gatewayOptions.visitors = { publishers: ['*'], grants: DEFAULT_VISITORS.grants };
  await world.start();
  for (const member of gateway.up.fleet.members) member.relabel({ visitors: 'all' });
  await world.run(gateway.node.services.journal.committed());
  await world.until(
    () => gateway.mailer === undefined || world.devices.every(({ name }) => world.statusOf(name).state !== 'invited'),
  );
  for (const device of world.devices) await world.install(device, LEDGER);
  const rovers = hasRovers ? ROVERS : [];
  if (hasRovers) for (const box of boxes) await world.install(box, ROVER);
  if (hasCopies) for (const box of [gateway, world.devices[0]]) await world.install(box, BREEDER);
  await world.pass(1000);
  const sightings = new Set();
  if (hasRovers) watchRovers(boxes, sightings);
  world.flushTime = () => random() * slowestFlush;
  if (cluster) cluster.faults = { deafness: pick([0, 0.3]), doubt: pick([0, 0.05]) };
  const computers = [...boxes, ...world.branches];
  for (const box of computers) sabotage(box);

  /** For each `receiver sender priority`: the numbers sent, and those whose sender was told that they were stored. */
  const streams = new Map();
  const trip = () => ({ goTo: pick(['a', 'b', 'gateway']), timeout: pick([300, 5000, 600_000]) });
  const send = (number) => {
    const box = pick(boxes);
    if (!box.up) return;
    const addresses = [...world.devices.map(({ name }) => `ledger@${name}`), 'ops@gateway', ...rovers, ...rovers];
    const [receiver, priority] = [pick(addresses), pick(PRIORITIES)];
    const content = {
      number,
      padding: new Uint8Array(pick([0, 0, 0, 2500])),
      passTo: random() < 0.4 && pick(addresses),
      ...(rovers.includes(receiver) && random() < 0.4 && trip()),
    };
    const name = `${receiver} ${box.node.operator.address} ${priority}`;
    const stream = streams.get(name) ?? { accepted: [] };
    streams.set(name, stream);
    void box.node.operator
      .send({ performative: 'inform', receivers: [receiver], priority, content })
      .then(() => stream.accepted.push(number));
  };
  const restart = (box) => box.boot().then(() => box.up && sabotage(box));
  const crash = () => {
    const box = pick(computers);
    box.crash();
    world.clock.after(random() * 15_000, () => restart(box));
  };
  const cut = () => {
    const link = pick(links);
    link.isCut = true;
    world.clock.after(random() * 40_000, () => Object.assign(link, { isCut: false }));
  };

  const stall = () => cluster.stall(pick(world.branches), random() * 40_000);
  const mishaps = [crash, crash, cut, ...(cluster ? [cut, stall, stall] : [])];

  // In bursts, if agents move, so that mail is under way in every lane while they do.
  const bursts = Array.from({ length: hasRovers ? BURSTS : 0 }, () => random() * STORM);
  const moment = () => (hasRovers ? pick(bursts) + random() * (300 + 4 * slowestFlush) : random() * STORM);
  const times = Array.from({ length: MESSAGES * (hasRovers ? 4 : 1) }, moment).sort((a, b) => a - b);
  for (const [number, time] of times.entries()) world.clock.after(time, () => send(number));
  const breed = () => {
    const draft = { performative: 'inform', receivers: [pick(BREEDERS)], priority: pick(PRIORITIES) };
    void pick(boxes).up?.node.operator.send({ ...draft, content: breedingOrder(pick) });
  };
  if (hasCopies) for (const time of times.slice(-COPIES)) world.clock.after(time, breed);
  // Mostly just after a message, when there is something unflushed to lose.
  for (let count = 0; count < MISHAPS * (cluster ? 2 : 1); count++)
    world.clock.after(pick(times) + random() * (100 + slowestFlush), pick(mishaps));
  await world.pass(STORM + 45_000);

  const isDrained = () =>
    computers.every(({ up }) => up) &&
    areAtRest(boxes) &&
    world.devices.every(({ up, name }) => up.channel.outbox.count === 0 && world.statusOf(name).queued === 0);
  do {
    await world.until(isDrained, 6 * 3_600_000);
    await world.pass(5000);
  } while (!isDrained());
  return [...sightings, ...(await audit(world, streams, rovers)), ...(hasCopies ? await auditCopies(world) : [])];
}

async function audit(world, streams, rovers) {
  const faults = [];
  const got = new Map();
  const mustBeExact = new Set();
  for (const { sender, priority = 'normal', content } of await world.gateway.inbox()) {
    const name = `ops@gateway ${sender} ${priority}`;
    got.set(name, [...(got.get(name) ?? []), content.number]);
  }
  for (const self of [...world.devices.map(({ name }) => `ledger@${name}`), ...rovers]) {
    const state = await stateOf(world, self).catch(({ message }) => void faults.push(`${self} is lost: ${message}`));
    if (!state) continue;
    if (state.setOut !== state.landed) faults.push(`${self} set out ${state.setOut} times, and landed ${state.landed}`);
    for (const [from, numbers] of Object.entries(state.got)) got.set(`${self} ${from}`, numbers);
    for (const [to, numbers] of Object.entries(state.passed)) {
      const name = to.replace(' ', ` ${self} `);
      streams.set(name, { accepted: numbers });
      mustBeExact.add(name);
    }
  }
  for (const name of new Set([...streams.keys(), ...got.keys()])) {
    const [accepted, arrived] = [streams.get(name)?.accepted, got.get(name) ?? []];
    // An operator's message may be on disk although the power went before its sender heard so.
    const isRight = mustBeExact.has(name)
      ? String(accepted) === String(arrived)
      : accepted?.every((number) => arrived.includes(number)) &&
        arrived.every((number, index) => !(arrived[index - 1] >= number));
    if (!isRight) faults.push(`${name}: accepted [${accepted}], arrived [${arrived}]`);
  }
  // No backup is restored here and no folder is copied, so any such diagnosis is a false alarm.
  const logs = [world.gateway, ...world.branches, ...world.devices].flatMap((box) => box.log.split('\n'));
  return [
    ...faults,
    ...logs.filter((line) => /older copy|copy of the other|claimed to be|dropped mail|no record/.test(line)),
  ];
}
