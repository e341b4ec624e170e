import { defineConfig } from 'vitest/config';

const shared = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 20 } } };

/** These need only Node, but start many processes or move many megabytes. */
const SLOW = [
  'test/processes/*.test.ts',
  'test/cli/{authoring,passphrase,run,secrets}.test.ts',
  'test/bridge/fipa.test.ts',
  'test/stores.test.ts',
];

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    projects: [
      {
        test: {
          ...shared,
          name: 'quick',
          include: ['**/*.test.ts'],
          exclude: ['**/node_modules', 'test/full', 'test/jade', ...SLOW],
        },
      },
      {
        test: {
          ...shared,
          name: 'slow',
          include: [...SLOW, '**/fault-simulation.test.ts'],
          env: { MIDGE_SEEDS: '200' },
        },
      },
      { test: { ...shared, name: 'jade', include: ['test/jade/*.test.ts'] } },
      { test: { ...shared, name: 'full', include: ['test/full/**/*.test.ts'] } },
      {
        test: {
          ...shared,
          name: 'firefox',
          testTimeout: 180_000,
          include: ['test/full/{console-*,phone*,indexed-db-store}.test.ts'],
          env: { MIDGE_BROWSER: 'firefox' },
        },
      },
    ],
  },
});
