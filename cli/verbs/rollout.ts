import type { Progress, RolloutSummary } from '../../gateway/deploying/progress.ts';
import { ApiClient, type ApiOptions } from '../api-client.ts';
import { withApiOptions } from '../api-options.ts';
import { describeRollout, describeState, printProgress } from '../rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../rollout-watch.ts';
import { print, printJson, printList } from '../terminal.ts';
import { defaultVerb, type Verb, verb } from '../verb.ts';

const CONTROLS = {
  pause: 'give it to no more devices for now',
  resume: 'go on after a pause or a halt, or stop waiting for the present wave',
  abort: 'give it to no more devices; those that have it keep it',
};

const pathOf = (id: string): string => `rollouts/${encodeURIComponent(id)}`;

export const rollout: Verb = (program) => {
  const parent = verb(program, 'rollout', 'follow, pause, resume or abort a deployment', 'midge rollout status 12');

  withApiOptions(defaultVerb(parent, 'list', 'show the latest rollouts', 'midge rollout')).action(
    async (options: ApiOptions) => {
      const rollouts = await new ApiClient(options).get<RolloutSummary[]>('rollouts');
      const row = (each: RolloutSummary): string[] => [
        String(each.id),
        each.startedAt,
        each.by,
        describeRollout(each),
        describeState(each),
      ];
      printList(rollouts, options, {
        header: ['ID', 'STARTED', 'BY', 'WHAT', 'STATE'],
        row,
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
    const progress = await api.get<Progress>(pathOf(id));
    if (options.wait) await watchRollout(api, progress, options);
    else if (options.json) printJson(progress);
    else printProgress(progress);
  });

  for (const [name, summary] of Object.entries(CONTROLS)) {
    withApiOptions(verb(parent, `${name} <id>`, summary, `midge rollout ${name} 12`)).action(
      async (id: string, options: ApiOptions) => {
        const progress = await new ApiClient(options).call<Progress>('POST', `${pathOf(id)}/${name}`);
        if (options.json) printJson(progress);
        else print(`Rollout ${id} is ${describeState(progress)}.`);
      },
    );
  }
};
