import type { Verb } from './verb.ts';

export const demo: Verb = (program) =>
  program
    .verb('demo', 'show the whole system at work on this computer', 'midge demo --stay')
    .option('--stay', 'keep the fleet up afterwards, with a flood to watch in the web console')
    .action(async ({ stay }: { stay?: true }) => {
      const { runDemo } = await import('../demo/demo.ts');
      await runDemo(stay ?? false);
    });
