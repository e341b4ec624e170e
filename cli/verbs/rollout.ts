import type { Progress } from '../../gateway/features/deploy/progress.ts';
import type { ApiOptions } from '../api/client.ts';
import { describeRollout, describeState, printProgress } from '../fleet/rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../fleet/rollout-watch.ts';
import { printJson, printList } from '../terminal/output.ts';
import type { MidgeCommand, Verb } from './verb.ts';

const CONTROLS = [
  ['pause', 'give it to no more devices for now'],
  ['resume', 'go on after a pause'],
  ['abort', 'give it to no more devices; those that have it keep it'],
] as const;

export const rollout: Verb = (program) => {
  const parent = program.verb('rollout', 'follow or steer a deployment', 'midge rollout status 12');

  parent
    .defaultVerb('list', 'show the latest rollouts', 'midge rollout')
    .apiAction(async (api, options: ApiOptions) => {
      printList(await api.get('rollouts'), options, {
        header: ['ID', 'STARTED', 'BY', 'WHAT', 'STATE'],
        row: (each) => [each.id, each.startedAt, each.by, describeRollout(each), describeState(each)],
        ifNone: 'Nothing has been deployed yet. Start with `midge deploy`.',
      });
    });

  parent
    .verb('status <id>', "show each device's progress", 'midge rollout status 12', 'midge rollout status 12 --wait 95%')
    .addOption(waitOption())
    .addOption(watchTimeoutOption())
    .apiAction(async (api, id: string, options: ApiOptions & WatchOptions) => {
      const progress = await api.get('rollouts/:id', { id });
      if (options.wait) await watchRollout(api, progress, options);
      else if (options.json) printJson(progress);
      else printProgress(progress);
    });

  const add = (name: string, summary: string, more = ''): MidgeCommand =>
    parent.verb(`${name} <id>`, summary, `midge rollout ${name} 12${more}`).apiOptions();

  for (const [name, summary] of CONTROLS) {
    add(name, summary).apiResult((api, id: string) => api.call('POST', `rollouts/:id/${name}`, { id }), stateOf);
  }

  // These two name the failures or the wave that they go past, so that running one twice goes no further.
  add('accept', 'let a halted rollout go on to more devices, in spite of its failures', ' --failures 1')
    .requiredOption('--failures <number>', 'how many devices it has failed on, as `midge rollout status` shows')
    .apiResult(
      (api, id: string, { failures }: { failures: string }) =>
        api.call('POST', 'rollouts/:id/accept', { id, failures }),
      stateOf,
    );

  add('skip', 'start the next wave without waiting for the present one', ' --wave 1')
    .requiredOption('--wave <number>', 'the present wave, as `midge rollout status` shows')
    .apiResult(
      (api, id: string, { wave }: { wave: string }) => api.call('POST', 'rollouts/:id/skip', { id, wave }),
      stateOf,
    );
};

const stateOf = (progress: Progress, id: unknown): string => `Rollout ${id} is ${describeState(progress)}.`;
