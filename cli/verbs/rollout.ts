import type { Command } from 'commander';
import type { Progress } from '../../gateway/features/deploy/progress.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { describeRollout, describeState, printProgress } from '../fleet/rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../fleet/rollout-watch.ts';
import { withApiOptions } from '../options/api.ts';
import { printJson, printList, printOne } from '../terminal/output.ts';
import { defaultVerb, type Verb, verb } from './verb.ts';

const CONTROLS = [
  ['pause', 'give it to no more devices for now'],
  ['resume', 'go on after a pause'],
  ['abort', 'give it to no more devices; those that have it keep it'],
] as const;

export const rollout: Verb = (program) => {
  const parent = verb(program, 'rollout', 'follow or steer a deployment', 'midge rollout status 12');

  withApiOptions(defaultVerb(parent, 'list', 'show the latest rollouts', 'midge rollout')).action(
    async (options: ApiOptions) => {
      const rollouts = await new ApiClient(options).get('rollouts');
      printList(rollouts, options, {
        header: ['ID', 'STARTED', 'BY', 'WHAT', 'STATE'],
        row: (each) => [String(each.id), each.startedAt, each.by, describeRollout(each), describeState(each)],
        ifNone: 'Nothing has been deployed yet. Start with `midge deploy`.',
      });
    },
  );

  withApiOptions(
    verb(
      parent,
      'status <id>',
      "show each device's progress",
      'midge rollout status 12',
      'midge rollout status 12 --wait 95%',
    )
      .addOption(waitOption())
      .addOption(watchTimeoutOption()),
  ).action(async (id: string, options: ApiOptions & WatchOptions) => {
    const api = new ApiClient(options);
    const progress = await api.get('rollouts/:id', { id });
    if (options.wait) await watchRollout(api, progress, options);
    else if (options.json) printJson(progress);
    else printProgress(progress);
  });

  const add = (name: string, summary: string, more = ''): Command =>
    withApiOptions(verb(parent, `${name} <id>`, summary, `midge rollout ${name} 12${more}`));

  for (const [name, summary] of CONTROLS) {
    add(name, summary).action(async (id: string, options: ApiOptions) =>
      printState(id, await new ApiClient(options).call('POST', `rollouts/:id/${name}`, { id }), options),
    );
  }

  // These two name the failures or the wave that they go past, so that running one twice goes no further.
  add('accept', 'let a halted rollout go on to more devices, in spite of its failures', ' --failures 1')
    .requiredOption('--failures <number>', 'how many devices it has failed on, as `midge rollout status` shows')
    .action(async (id: string, { failures, ...options }: ApiOptions & { failures: string }) =>
      printState(id, await new ApiClient(options).call('POST', 'rollouts/:id/accept', { id, failures }), options),
    );

  add('skip', 'start the next wave without waiting for the present one', ' --wave 1')
    .requiredOption('--wave <number>', 'the present wave, as `midge rollout status` shows')
    .action(async (id: string, { wave, ...options }: ApiOptions & { wave: string }) =>
      printState(id, await new ApiClient(options).call('POST', 'rollouts/:id/skip', { id, wave }), options),
    );
};

function printState(id: string, progress: Progress, options: ApiOptions): void {
  printOne(progress, options, () => `Rollout ${id} is ${describeState(progress)}.`);
}
