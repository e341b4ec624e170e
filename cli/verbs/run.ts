import { orShipped } from '../building/shipped.ts';
import { collect, profileOption } from '../options/common.ts';
import type { RunOptions } from '../running/run-agent.ts';
import type { Verb } from './verb.ts';

export const run: Verb = (program) =>
  program
    .verb(
      'run <bundle-or-dir>',
      'run one agent with no link: messages in and out as JSON lines, logs on standard error',
      `echo '{"performative":"request","content":{"action":"add","args":{"amount":2}}}' | midge run counter`,
      'midge run counter.midge --trust fleet.key.pub --data counter-data < messages.jsonl',
    )
    .option('--trust <file>', 'a public key that may have signed the bundle; may be repeated', collect)
    .option('--data <dir>', 'keep the state here from one run to the next')
    .option('--config <file>', "a JSON file of overrides for the agent's config")
    .option('--io <name=json>', 'a value for an input, such as temperature=18; may be repeated', collect)
    .addOption(profileOption('pi'))
    .action(async (target: string, options: RunOptions) => {
      const { runAgent } = await import('../running/run-agent.ts');
      await runAgent(orShipped(target), options);
    });
