import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { guestsOf } from '../node/feature.ts';
import { GUESTS } from './host-features.ts';
import { nodeFeatures } from './index.ts';

test('an agent that runs alone has the same ctx as one in a fleet', () => {
  expect(GUESTS).toEqual(guestsOf(nodeFeatures({})));
});

test.for(['cli/running/run-agent.ts', 'cli/testing/index.ts'])('%s loads no migration code', async (entry) => {
  const options = { bundle: true, packages: 'external', platform: 'node', format: 'esm', write: false } as const;
  const { metafile } = await build({ ...options, entryPoints: [entry], metafile: true, logLevel: 'silent' });
  const loaded = Object.keys(metafile.inputs);
  expect(loaded).toContain('runtime/features/mobility/requests.ts');
  expect(loaded).not.toContain('runtime/features/mobility/mobility.ts');
});
