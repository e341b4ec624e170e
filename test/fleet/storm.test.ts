import { expect, test } from 'vitest';
import { storm } from './storm.ts';

// MIDGE_SEEDS=10000 runs that many, and MIDGE_SEED=N runs that one again.
const { MIDGE_SEED, MIDGE_SEEDS = 200 } = process.env;
const SEEDS = MIDGE_SEED ? [Number(MIDGE_SEED)] : Array.from({ length: Number(MIDGE_SEEDS) }, (_, index) => index + 1);

test.each(SEEDS)('every accepted message takes effect once and in order, with seed %i', async (seed) => {
  expect(await storm(seed)).toEqual([]);
});

test('the storm catches an acknowledgement that is sent before the commit', async () => {
  const acknowledgeEarly = ({ up }) => {
    for (const channel of up.channel ? [up.channel] : [...up.fleet.members].map((member) => member.channel)) {
      channel.journal = { afterCommit: (effect) => effect(), committed: async () => undefined };
    }
  };
  const faults = [];
  for (let seed = 1; seed <= 60 && faults.length === 0; seed++) faults.push(...(await storm(seed, acknowledgeEarly)));
  expect(faults[0]).toMatch(/accepted \[.*\], arrived \[/);
});
