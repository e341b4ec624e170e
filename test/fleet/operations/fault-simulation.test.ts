import { expect, test } from 'vitest';
import { io } from '../../../runtime/features/io/feature.ts';
import { World } from '../../support/world.ts';
import { seeds } from '../seeds.ts';
import { simulateOperations } from './fault-simulation.ts';

/** A device loses its bundle while the gateway is restored; a device is restored to just after a repair. */
const ONCE_FAILED = [3568, 3572];

test.each([...seeds(1 / 4), ...ONCE_FAILED])(
  'commands, outputs, rollouts and listings keep their promises, with seed %i',
  async (seed) => {
    expect(await simulateOperations(seed)).toEqual([]);
  },
);

test.each(seeds(1 / 100))('seed %i replays exactly', async (seed) => {
  const worlds = [new World(seed), new World(seed)];
  for (const world of worlds) await simulateOperations(seed, {}, world);
  expect(worlds[1].fingerprint).toBe(worlds[0].fingerprint);
});

test.each([
  [
    'an output that is left on when the disk fills',
    'fillDisk',
    /stayed on/,
    ({ node }) => Object.assign(node.features.use(io()), { releaseOutputs() {} }),
  ],
  [
    'a full disk that nobody is told of',
    'fillDisk',
    /nobody heard that the disk/,
    ({ node }) => Object.assign(node.troubles, { set() {} }),
  ],
  [
    'a device that runs commands past their time',
    'cut',
    /though it was to expire/,
    ({ name, node }) => name && Object.assign(node.services.time, { now: () => 0 }),
  ],
  [
    'a device that forgets what it has taken',
    'crash',
    /ran twice/,
    ({ up }) => up.channel && Object.assign(up.channel.intake, { save() {} }),
  ],
  [
    'a gateway that goes on past a failed canary',
    'cut',
    /is broken, and ran on/,
    ({ up, world }) => {
      const accept = () => {
        for (const rollout of up.deployer.rollouts.all) rollout.update({ maxFailures: null });
        world.clock.after(1000, accept);
      };
      if (up.deployer) accept();
    },
  ],
])('the simulation catches %s', async (_, kind, fault, sabotage) => {
  let found = false;
  for (let seed = 1; seed <= 60 && !found; seed++)
    found = (await simulateOperations(seed, { kinds: [kind], sabotage })).some((text) => fault.test(text));
  expect(found).toBe(true);
});
