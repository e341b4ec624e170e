import { expect, test } from 'vitest';
import { Branch } from '../../gateway/cluster/branch.ts';
import { mobility } from '../../runtime/features/mobility/feature.ts';
import { World } from '../support/world.ts';
import { simulateFaults } from './fault-simulation.ts';
import { seeds } from './seeds.ts';

const LOSS = /accepted \[.*\], arrived \[/;

/** The first fault of a kind that a simulation finds, once each node has been tampered with. */
async function faultWith(sabotage, kind, conditions = { hasRovers: true }) {
  for (let seed = 1; seed <= 60; seed++) {
    const fault = (await simulateFaults(seed, { sabotage, ...conditions })).find((text) => kind.test(text));
    if (fault) return fault;
  }
}

test.each(seeds())('every accepted message takes effect once and in order, with seed %i', async (seed) => {
  expect(await simulateFaults(seed)).toEqual([]);
});

test('the simulation catches an acknowledgement that is sent before the commit', async () => {
  const acknowledgeEarly = ({ up }) => {
    for (const channel of up.channel ? [up.channel] : [...up.fleet.members].map((member) => member.channel)) {
      channel.journal = { afterCommit: (effect) => effect(), committed: async () => undefined };
    }
  };
  expect(await faultWith(acknowledgeEarly, LOSS, {})).toBeDefined();
});

test.each(seeds(1 / 10))(
  'an agent that moves is always in one place, and its mail follows it once and in order, with seed %i',
  async (seed) => {
    expect(await simulateFaults(seed, { hasRovers: true })).toEqual([]);
  },
);

test.each(seeds(1 / 10))(
  'a copy is made once and gets its mail, or its parent is told once and gets that back, with seed %i',
  async (seed) => {
    expect(await simulateFaults(seed, { hasCopies: true })).toEqual([]);
  },
);

test('the simulation catches a source that stops waiting for the gateway', async () => {
  const resumeOnBoot = ({ node: { features, services } }) => {
    const moves = features.use(mobility);
    const entry = { from: services.node, to: null, cause: 'move', passport: { expiresAt: 2 ** 50, isCopy: false } };
    for (const agent of moves.records.frozen.keys())
      if (moves.records.frozen.get(agent).stage === 'departed') moves.hear({ step: 'enter', agent, entry });
  };
  expect(await faultWith(resumeOnBoot, /is alive on \w+ and \w+/)).toBeDefined();
});

test('the simulation catches a source that keeps no copy', async () => {
  const forgetAtOnce = ({ node }) => {
    const { frozen } = node.features.use(mobility).records;
    const set = frozen.set.bind(frozen);
    frozen.set = (key, row) => {
      set(key, row);
      if (row.stage === 'departed') frozen.journal.delete(`passage/${key}`);
    };
  };
  expect(await faultWith(forgetAtOnce, /is on no disk/)).toBeDefined();
});

test('the simulation catches a move that does not wait for the mail that is under way', async () => {
  const skipFlushes = ({ up }) => up.travel && Object.assign(up.travel.moves.links, { unsettledAt: () => [] });
  expect(await faultWith(skipFlushes, LOSS)).toBeDefined();
});

/** Mail from a device's new boot overtakes a call from its old one, which a stalled branch is holding. */
const OVERTAKEN_CALL = 2223;

test.each([...seeds(1 / 4), OVERTAKEN_CALL])(
  'devices pass between gateways that crash and stall, and nothing is lost or repeated, with seed %i',
  async (seed) => {
    expect(await simulateFaults(seed, { hasBranches: true, hasRovers: seed % 10 === 0 })).toEqual([]);
  },
);

test('the simulation catches a branch that acknowledges what it has not stored', async () => {
  const acknowledgeEarly = ({ up }) =>
    up instanceof Branch && Object.assign(up.journal, { afterCommit: (effect) => effect() });
  expect(await faultWith(acknowledgeEarly, LOSS, { hasBranches: true })).toBeDefined();
});

test('the simulation catches mail for a copy that is held in memory alone', async () => {
  const skipDisk = ({ node }) =>
    Object.assign(node.features.use(mobility).records.mail.queue, { journal: { put() {}, retract() {} } });
  expect(await faultWith(skipDisk, /its parent heard/, { hasCopies: true })).toBeDefined();
});

test.each([{}, { hasRovers: true }, { hasCopies: true }, { hasBranches: true }])(
  'a seed replays exactly, with %j',
  async (conditions) => {
    const worlds = [new World(3), new World(3), new World(4)];
    for (const world of worlds) await simulateFaults(undefined, conditions, world);
    const [first, again, other] = worlds.map(({ fingerprint }) => fingerprint);
    expect([again === first, other === first]).toEqual([true, false]);
  },
);
