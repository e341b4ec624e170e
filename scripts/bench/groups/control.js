import { compile } from '../../../cli/building/compile.ts';
import { atMost } from '../targets.js';
import { ourTrial } from '../trial.js';

const NAME = 'ms from input to output, 99th percentile';

/** They have no targets. */
const VARIANTS = {
  'saving its state each time': { savesState: true },
  'saving its state, 10 ms flush': { savesState: true, flush: 10 },
  'beside a neighbour that saves state without pause': { neighbour: 0 },
  'beside a neighbour with 20 ms turns without pause': { neighbour: 20 },
};

export async function* control() {
  const { code } = await compile('scripts/bench/counter');
  const { median, p99 } = await ourTrial('reaction', { code });
  yield { name: 'ms from input to output, median, 1,000 agents asleep', ours: median };
  yield atMost(`${NAME}, 1,000 agents asleep`, p99, 5);
  for (const [variant, settings] of Object.entries(VARIANTS))
    yield { name: `${NAME}, ${variant}`, ours: (await ourTrial('reaction', { code, ...settings })).p99 };
}
