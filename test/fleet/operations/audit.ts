import { isBroken } from './pump.ts';

/* The promises to users, checked against what the witness saw. Each function lists its faults. */

/** What links, flushes and slow turns may add to a time. */
const SLACK = 4000;
const LOSSES = ['damage', 'restore'];

/** A turn is a transaction: it is in the state exactly if its message was sent. */
export function auditTurns({ world, witness, commands }) {
  const reports = witness.inbox.filter(({ ontology }) => ontology === 'run');
  const faults = reports
    .filter(({ content }) => !witness.runs.has(content.mark))
    .map(({ content }) => `command ${content.number} was reported by a turn that was never committed`);
  for (const { number, mark, device, at } of witness.runs.values()) {
    const count = reports.filter(({ content }) => content.mark === mark).length;
    const isExcused = witness.saw(LOSSES, [device, world.gateway], at);
    if (commands[number].fails) faults.push(`command ${number} failed, and its turn was committed`);
    if (count !== 1 && !isExcused) faults.push(`the run of command ${number} was reported ${count} times`);
  }
  return faults;
}

/** What was accepted runs once, in order and in time, or its sender is told why not. */
export function auditCommands({ world, witness, commands }) {
  const faults = [];
  const all = [...witness.runs.values()];
  for (const command of commands) {
    const { number, device, sentAt, expires = Number.POSITIVE_INFINITY, isAccepted } = command;
    const fault = (text) => faults.push(`command ${number} for ${device.name}, sent at ${Math.round(sentAt)}, ${text}`);
    const ends = [device, world.gateway];
    const [run, rerun] = all.filter((each) => each.number === number);
    const answers = witness.inbox.filter(({ inReplyTo }) => inReplyTo === `command-${number}`);
    const failure = answers.find(({ performative }) => performative === 'failure');
    // A device that goes back to a backup forgets what it has run since.
    const wasForgotten = run && witness.saw(['restore', 'ruin'], [device], run.at);
    if (rerun && !wasForgotten) fault('ran twice');
    if (run && failure && !wasForgotten && !witness.saw(['restore'], [world.gateway], sentAt))
      fault(`ran, and its sender was told "${failure.content.message}"`);
    const isStillWaiting = device.node.host.status('pump')?.phase === 'stopped';
    if (isAccepted && answers.length === 0 && !isStillWaiting && !witness.saw(LOSSES, ends, sentAt))
      fault('was never answered');
    if (!run && answers.some(({ performative }) => performative === 'inform')) fault('was answered, and never ran');
    const overtaken = all.find((each) => each.device === device && each.number > number && each.at < run?.at);
    // A backup may hold a command that an earlier restore had taken out of the queue.
    if (overtaken && !witness.saw(['restore', 'ruin'], ends, sentAt)) fault(`ran after ${overtaken.number}`);

    // A gateway that is off cannot tell a step of its clock from the passing of time.
    const isTimeUnknown =
      witness.saw(['clock step'], [world.gateway], 0) && witness.saw(['crash'], [world.gateway], sentAt - 60_000);
    const wasHeldByDisk = witness.saw(['full disk'], [device], sentAt, run?.at);
    if (run?.at > sentAt + expires + SLACK && !wasHeldByDisk && !isTimeUnknown)
      fault(`ran ${Math.round(run.at - sentAt)} ms later, though it was to expire after ${expires}`);
    if (failure?.content.code === 'expired' && failure.at < sentAt + expires - SLACK && !isTimeUnknown)
      fault(`expired after ${Math.round(failure.at - sentAt)} ms of its ${expires}`);
  }
  return faults;
}

/** What is shown is true. */
export async function auditListings({ world, witness, api }) {
  const faults = [];
  const essence = (agents) => JSON.stringify(agents.map(({ name, version, phase }) => [name, version, phase]));
  for (const device of world.devices) {
    const [shown, real] = [essence(world.statusOf(device.name).agents), essence(device.node.host.list())];
    if (shown !== real) faults.push(`${device.name} is listed with ${shown}, and has ${real}`);
  }
  for (const { id, status, to } of await api('GET', 'outbox')) {
    const isAnswered = witness.inbox.some(({ inReplyTo }) => inReplyTo === id);
    const wasLost = witness.saw(LOSSES, [world.gateway, ...world.devices], 0);
    if (id.startsWith('command-') && !wasLost && (status === 'at-gateway' || !isAnswered))
      faults.push(`${id} for ${to} is listed as ${status}`);
  }
  const logs = [world.gateway, ...world.devices].flatMap((box) => box.log.split('\n'));
  const restores = witness.mishaps.filter(({ kind }) => kind === 'restore');
  // To its peers, a node that has lost the end of a queue has gone back in time, and one that does so twice may be two.
  const hasGoneBack = restores.length > 0 || witness.saw(['damage'], [world.gateway], 0);
  const isFalse = (line) =>
    (/older copy/.test(line) && !hasGoneBack) || (/two devices/.test(line) && restores.length < 2);
  return [...faults, ...logs.filter(isFalse)];
}

/** A rollout does what it says, and a broken version gets no further than its canary. */
export async function auditRollouts({ world, witness, api }) {
  const faults = [];
  const wasForgotten = witness.saw(LOSSES, [world.gateway, ...world.devices], 0);
  for (const [version, devices] of witness.installs) {
    if (isBroken(version) && devices.size > 1 && !wasForgotten)
      faults.push(`${version} is broken, and ran on ${[...devices]}`);
  }
  const rollouts = await api('GET', 'rollouts');
  for (const { id, version, state, counts, isStalled } of rollouts) {
    if (state === 'complete' && counts.failed > 0 && counts.done === 0)
      faults.push(`${version} only failed, and is complete`);
    if (state === 'running' && !isStalled && id === rollouts.at(-1).id)
      faults.push(`the rollout of ${version} never ends`);
    for (const { name, status } of (await api('GET', 'rollouts/:id', { id })).devices) {
      if (status === 'done' && isBroken(version) && !wasForgotten)
        faults.push(`${version} is broken, and done on ${name}`);
      if (status === 'done' && !witness.installs.get(version)?.has(name))
        faults.push(`${version} is done on ${name}, which never had it`);
    }
  }
  for (const device of world.devices) {
    const { name, node } = device;
    const { phase = 'missing', problem } = node.host.status('pump') ?? {};
    // A restored gateway takes an agent that a device lacks to have been removed since, and a damaged one may lack its bundle.
    const seemsRemoved = witness.saw(['restore'], [world.gateway], 0) && witness.saw(['ruin'], [device], 0);
    const isLostForGood = seemsRemoved || witness.saw(['damage'], [world.gateway], 0);
    if (phase !== 'started' && !isLostForGood) faults.push(`the agent of ${name} is ${phase}: ${problem}`);
  }
  return faults;
}

/** Trips, full disks and damage are heard of. */
export function auditAlerts({ world, witness }) {
  const faults = [];
  const isHeard = (box, pattern, from) =>
    witness.alerts.some(
      ({ device, text, at }) => device === (box.name ?? 'gateway') && pattern.test(text) && at >= from,
    );
  const isWipedOut = (box, at) => witness.saw(LOSSES, [box, world.gateway], at + 1);
  for (const { device, at } of witness.trips) {
    const wasCutShort =
      witness.saw(['crash'], [device], at, at + SLACK) || witness.saw(['full disk'], [device], at, at + SLACK);
    const isCounted = isHeard(device, /safe value.*the next are counted/, 0);
    if (!isHeard(device, /safe value/, at) && !isCounted && !wasCutShort && !isWipedOut(device, at))
      faults.push(`the pump of ${device.name} went safe at ${Math.round(at)}, and nobody heard`);
  }
  for (const { kind, box, from } of witness.mishaps) {
    if (kind === 'damage' && !isHeard(box, /was damaged/, from) && !isWipedOut(box, from))
      faults.push(`nobody heard of the damage to ${box.name ?? 'the gateway'} at ${Math.round(from)}`);
  }
  for (const { box, at } of witness.unwritable) {
    if (!isHeard(box, /cannot write to storage/, 0) && !witness.saw([...LOSSES, 'crash'], [world.gateway], at))
      faults.push(`nobody heard that the disk of ${box.name} was full at ${Math.round(at)}`);
  }
  return faults;
}
