import { Option } from 'commander';
import type { Outcome } from '../../gateway/core/devices/orders.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { OCCASIONS } from '../../runtime/host/saved-states.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { printOutcome, timeoutOption } from '../api/outcome.ts';
import { describeAgent, describePhase } from '../fleet/agent-text.ts';
import { showPreview } from '../fleet/rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../fleet/rollout-watch.ts';
import { parseAddress, splitAddress } from '../options/agent-address.ts';
import { moreTargets, TARGETS } from '../options/common.ts';
import { addMobilityVerbs } from './mobility.ts';
import type { MidgeCommand, Verb } from './verb.ts';

type Options = ApiOptions & { readonly timeout: number; readonly before?: (typeof OCCASIONS)[number] };
type Target = { readonly node: string; readonly name: string; readonly wait: number };

const SWITCHES = [
  ['stop', 'stop an agent; it keeps its state and its mail'],
  ['start', 'start a stopped agent'],
] as const;

export const agent: Verb = (program) => {
  const parent = program.verb(
    'agent',
    'stop, start, move, remove or inspect an agent',
    'midge agent inspect thermostat@pi-1',
  );
  const add = <Result>(
    name: string,
    summary: string,
    ask: (api: ApiClient, target: Target, options: Options) => Promise<Outcome<Result>>,
    describe: (result: Result, address: string) => string,
  ): MidgeCommand =>
    parent
      .verb(`${name} <name@device>`, summary, `midge agent ${name} thermostat@pi-1`)
      .addOption(timeoutOption('30s'))
      .apiAction(async (api, address: string, options: Options) => {
        const outcome = await ask(api, { ...parseAddress(address), wait: options.timeout }, options);
        printOutcome(outcome, options.json, (result) => describe(result, address));
      });
  const briefly = (status: AgentStatus, address: string): string => `${address} is ${describePhase(status)}.`;
  for (const [name, summary] of SWITCHES)
    add(name, summary, (api, target) => api.call('POST', `nodes/:node/agents/:name/${name}`, target), briefly);
  add(
    'inspect',
    "show an agent's heap, turns, failures and state",
    (api, target) => api.get('nodes/:node/agents/:name', target),
    describeAgent,
  );
  add(
    'state',
    "print an agent's state as JSON",
    (api, target, { before }) => api.get('nodes/:node/agents/:name/state', { ...target, before }),
    ({ state }) => JSON.stringify(state),
  ).addOption(new Option('--before <event>', 'the state that its latest swap or rollback replaced').choices(OCCASIONS));

  addMobilityVerbs(parent);

  parent
    .verb(
      'remove <name[@devices]>',
      'remove an agent and its state, now or when each device next connects',
      'midge agent remove thermostat@pi-1',
      'midge agent remove thermostat --to site=north --dry-run',
    )
    .option('--to <devices>', TARGETS, moreTargets)
    .option('--dry-run', 'show which devices have it, and change nothing')
    .addOption(waitOption())
    .option('--no-wait', 'return as soon as the gateway has it')
    .addOption(watchTimeoutOption())
    .apiAction(async (api, address: string, options: ApiOptions & WatchOptions & { to?: string; dryRun?: true }) => {
      const [name, to] = splitAddress(address, options.to);
      if (to === undefined) refuse(`say where: ${name}@DEVICE, or --to with ${TARGETS}.`);
      if (options.dryRun)
        showPreview(await api.call('POST', 'removals', { name, to, dryRun: true as const }), options.json);
      else await watchRollout(api, await api.call('POST', 'removals', { name, to }), options);
    });
};
