import { gatewayRoutes } from '../../../gateway/core/routes/index.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { toBase64 } from '../../../runtime/encoding/bytes.ts';
import { OWNER } from '../../../runtime/node/api/caller.ts';
import { World } from '../../support/world.ts';
import { buildLinks } from '../faulty-links.ts';
import { auditAlerts, auditCommands, auditListings, auditRollouts, auditTurns } from './audit.ts';
import { mishapsOf } from './mishaps.ts';
import { release } from './pump.ts';
import { Witness } from './witness.ts';

const STORM = 120_000;
const COMMANDS = 40;
const MISHAPS = 8;
const PROBATION = 15_000;

/**
 * Operators command pumps and roll out versions, good and broken, while disks fill, rot and are restored, clocks step,
 * links are cut and the power goes. Returns each way in which a promise was broken.
 * @param kinds of mishap. The default is a few, since each kind excuses some outcomes that the others do not.
 * @param sabotage is given each node as it boots, to show that a fault would be caught
 */
export async function simulateOperations(seed, { sabotage = () => undefined, kinds } = {}, world = new World(seed)) {
  const { random, clock, gateway } = world;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const links = buildLinks(world, pick, { names: ['a', 'b', 'c'], hasMail: false });
  const { devices } = world;
  const witness = new Witness(world, links);
  const call = async (method, path, input = {}) => {
    const route = gatewayRoutes(gateway.up).find((each) => each.method === method && each.path === `/v1/${path}`);
    return gateway.up.audit.perform(route, input, OWNER, new AbortController().signal);
  };
  const api = (...args) => world.run(call(...args));
  /** A call may be refused, but only with a reason. */
  const attempt = async (...args) =>
    gateway.up &&
    call(...args).catch(
      (error) => void (error instanceof MidgeError || witness.faults.add(`a call failed: ${error.stack}`)),
    );

  await world.start();
  await api('POST', 'rollouts', { bundle: toBase64(release('1.0.0')), to: 'all', probation: 0 });
  await world.until(() => devices.every(({ name }) => world.statusOf(name).agents.length > 0));
  const slowestFlush = pick([2, 40, 400]);
  world.flushTime = () => random() * slowestFlush;
  for (const device of devices) device.slowness = pick([0, 10, 300]);
  for (const box of [gateway, ...devices]) sabotage(box);

  const commands = [];
  const command = async () => {
    const args = { number: commands.length, on: random() < 0.6, work: pick([0, 0, 20_000]), fails: random() < 0.1 };
    const sent = { ...args, device: pick(devices), sentAt: world.now, expires: pick([undefined, 5000, 60_000]) };
    commands.push(sent);
    const message = {
      performative: 'request',
      receivers: [`pump@${sent.device.name}`],
      replyWith: `command-${args.number}`,
      content: { action: 'set', args },
    };
    sent.isAccepted = Boolean(await attempt('POST', 'messages', { message, expires: sent.expires }));
  };
  let minor = 0;
  let latest = 0;
  const deploy = async () => {
    minor += pick([1, 2]);
    const terms = { to: 'all', canary: '1', wave: '100%', probation: PROBATION };
    latest = (await attempt('POST', 'rollouts', { bundle: toBase64(release(`1.${minor}.0`)), ...terms }))?.id ?? latest;
  };
  const steer = (action) => latest && attempt('POST', `rollouts/:id/${action}`, { id: latest });
  const pauseAWhile = () => {
    void steer('pause');
    // Twice, as by two operators.
    clock.after(random() * 2 * PROBATION, () => Promise.all([steer('resume'), steer('resume')]));
  };

  const boot = (box) => box.boot().then(() => box.up && sabotage(box));
  const mishaps = mishapsOf({ world, witness, links, pick, boot });
  const chosen = kinds ?? [1, 2, 3].map(() => pick(Object.keys(mishaps)));
  const times = Array.from({ length: COMMANDS }, () => random() * STORM);
  for (const time of times) clock.after(time, command);
  for (const time of [random() * 20_000, 50_000 + random() * 50_000]) {
    clock.after(time, deploy);
    if (random() < 0.5) clock.after(time + random() * 5000, pauseAWhile);
    times.push(time, time + PROBATION);
  }
  // Mostly just after something has begun, when there is most to get wrong.
  for (let count = 0; count < MISHAPS; count++)
    clock.after(pick(times) + random() * (200 + 3 * slowestFlush), mishaps[pick(chosen)]);
  await world.pass(STORM + 110_000);

  await recover(world, (...args) => world.run(attempt('POST', ...args)), latest);
  const run = { world, witness, commands, api };
  const faults = [auditTurns, auditCommands, auditAlerts].flatMap((audit) => audit(run));
  return [...witness.faults, ...faults, ...(await auditListings(run)), ...(await auditRollouts(run))];
}

/** Does what the alerts ask an operator to do, and waits until all is quiet. */
async function recover(world, post, latest) {
  const isDrained = () =>
    [world.gateway, ...world.devices].every(({ up }) => up) &&
    world.devices.every(({ up, name }) => {
      const { state, queued } = world.statusOf(name);
      return state === 'online' && queued === 0 && up.channel.outbox.count === 0;
    });
  const settle = async () => {
    do {
      await world.until(isDrained, 6 * 3_600_000);
      await world.pass(2 * PROBATION);
    } while (!isDrained());
  };
  await post('restore/confirm');
  await settle();
  await post('rollouts/:id/resume', { id: latest });
  for (const { name, node } of world.devices) {
    if (node.host.status('pump')?.phase !== 'stopped') continue;
    await post('nodes/:node/agents/:name/start', { node: name, name: 'pump', wait: 0 });
  }
  await settle();
  await settle();
}
