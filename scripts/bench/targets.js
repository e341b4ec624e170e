export const atMost = (name, ours, most) => ({
  name,
  ours,
  target: `at most ${most.toLocaleString('en')}`,
  met: ours <= most,
});
export const atLeast = (name, ours, least) => ({ name, ours, target: `at least ${least}`, met: ours >= least });
