// MIDGE_SEEDS=10000 runs that many, and MIDGE_SEED=N runs that one again.
const { MIDGE_SEED, MIDGE_SEEDS = 100 } = process.env;

/** @param share of the seeds, for a simulation that is slow */
export const seeds = (share = 1) =>
  MIDGE_SEED ? [Number(MIDGE_SEED)] : Array.from({ length: Math.ceil(MIDGE_SEEDS * share) }, (_, index) => index + 1);
