import { defineConfig } from 'vitest/config';

const shared = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 20 } } };

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    projects: [
      {
        test: {
          ...shared,
          name: 'quick',
          include: ['**/*.test.ts'],
          exclude: ['**/node_modules', 'test/full', 'test/jade', 'test/processes'],
        },
      },
      { test: { ...shared, name: 'processes', include: ['test/processes/*.test.ts'] } },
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
