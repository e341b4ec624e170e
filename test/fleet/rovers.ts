import { nameOn, nodeOf } from '../../runtime/acl/address.ts';
import { mobility } from '../../runtime/features/mobility/feature.ts';

/* The simulation's agents that move, and the check that each is always in exactly one place. */

export const ROVERS = ['rover@a', 'rover@b', 'rover@gateway'];

const nameOf = (box) => box.name ?? 'gateway';

/** Rejects if the agent is not where the gateway has it. */
export async function stateOf(world, address) {
  const place = world.gateway.up.travel.registry.placeOf(address);
  const { host } = [world.gateway, ...world.devices].find((box) => nameOf(box) === place).node;
  return (await world.run(host.inspect(nameOn(place, address)))).state;
}

export function isHeldAt({ node, up }, address) {
  const { hosted, away } = node.features.use(mobility).records;
  return hosted.has(address) || away.has(address) || up.travel?.registry.away.has(address);
}

/** After every commit on any disk, looks at what runs now and at what would run if all the power came back. */
export function watchRovers(boxes, faults) {
  const disks = new Map(
    boxes.map((box) => [
      box,
      new Set(ROVERS.filter((rover) => nodeOf(rover) === nameOf(box)).map(() => 'agent/rover')),
    ]),
  );
  const check = (rover) => {
    const holding = (key) => boxes.filter((box) => disks.get(box).has(key(nameOf(box))));
    const stored = holding((node) => `agent/${nameOn(node, rover)}`);
    const running = boxes.filter((box) => box.up?.node.host.status(nameOn(nameOf(box), rover)));
    const alive = new Set([...stored, ...running]);
    if (alive.size > 1) faults.add(`${rover} is alive on ${[...alive].map(nameOf).join(' and ')}`);
    if (stored.length + holding(() => `passage/${rover}`).length === 0) faults.add(`${rover} is on no disk`);
  };
  for (const box of boxes) {
    const commit = box.disk.commit.bind(box.disk);
    box.disk.commit = async (partition, epoch, writes) => {
      await commit(partition, epoch, writes);
      const moved = writes.filter(([key]) => /^(agent|passage)\/rover/.test(key));
      for (const [key, value] of moved) disks.get(box)[value ? 'add' : 'delete'](key);
      if (moved.length > 0) for (const rover of ROVERS) check(rover);
    };
  }
}

export const areAtRest = (boxes) =>
  boxes.every(({ node }) => {
    const { frozen, hosted } = node.features.use(mobility).records;
    return frozen.size === 0 && hosted.values().every(({ leave }) => !leave);
  });
