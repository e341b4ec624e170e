import type { Progress, RolloutSummary } from '../../gateway/features/deploy/progress.ts';
import { ApiClient, type ApiOptions } from '../api-client.ts';
import { withApiOptions } from '../options/api.ts';
import { describeRollout, describeState, printProgress } from '../rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../rollout-watch.ts';
import { print, printJson, printList } from '../terminal.ts';
import { defaultVerb, type Verb, verb } from '../verb.ts';

const CONTROLS = {
  pause: 'give it to no more devices for now',
  resume: 'go on after a pause',
  abort: 'give it to no more devices; those that have it keep it',
};

/** Each names what it goes past, so that running it twice goes past nothing more. */
const OVERRIDES = [
  {
    name: 'accept',
    summary: 'let a halted rollout go on to more devices, in spite of its failures',
    field: 'failures',
    meaning: 'how many devices it has failed on, as `midge rollout status` shows',
  },
  {
    name: 'skip',
    summary: 'start the next wave without waiting for the present one',
    field: 'wave',
    meaning: 'the present wave, as `midge rollout status` shows',
  },
] as const;

const pathOf = (id: string): string => `rollouts/${encodeURIComponent(id)}`;

export const rollout: Verb = (program) => {
  const parent = verb(program, 'rollout', 'follow or steer a deployment', 'midge rollout status 12');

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
      (id: string, options: ApiOptions) => steer(id, name, {}, options),
    );
  }

  for (const { name, summary, field, meaning } of OVERRIDES) {
    withApiOptions(verb(parent, `${name} <id>`, summary, `midge rollout ${name} 12 --${field} 1`))
      .requiredOption(`--${field} <number>`, meaning)
      .action((id: string, options: ApiOptions & Record<typeof field, string>) =>
        steer(id, name, { [field]: options[field] }, options),
      );
  }
};

async function steer(id: string, action: string, fields: Record<string, string>, options: ApiOptions): Promise<void> {
  const progress = await new ApiClient(options).call<Progress>('POST', `${pathOf(id)}/${action}`, fields);
  if (options.json) printJson(progress);
  else print(`Rollout ${id} is ${describeState(progress)}.`);
}
