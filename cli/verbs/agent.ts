import { type Command, Option } from 'commander';
import type { Outcome } from '../../gateway/core/devices/orders.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { OCCASIONS, type SavedState } from '../../runtime/host/saved-states.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import { describeAgent, describePhase } from '../agent-text.ts';
import { printOutcome, timeoutOption } from '../api/outcome.ts';
import { ApiClient, type ApiOptions } from '../api-client.ts';
import { agentPath, splitAddress } from '../options/agent-address.ts';
import { withApiOptions } from '../options/api.ts';
import { moreTargets, TARGETS } from '../options.ts';
import { showPreview } from '../rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../rollout-watch.ts';
import { type Verb, verb } from '../verb.ts';
import { addTravelVerbs } from './travel.ts';

type Options = ApiOptions & { readonly timeout: number; readonly before?: string };

export const agent: Verb = (program) => {
  const parent = verb(
    program,
    'agent',
    'stop, start, move, remove or inspect an agent',
    'midge agent inspect thermostat@pi-1',
  );
  const add = <Result>(
    name: string,
    summary: string,
    [method, suffix]: readonly ['GET' | 'POST', string],
    describe: (result: Result, address: string) => string,
  ): Command =>
    withApiOptions(
      verb(parent, `${name} <name@device>`, summary, `midge agent ${name} thermostat@pi-1`).addOption(
        timeoutOption('30s'),
      ),
    ).action(async (address: string, options: Options) => {
      const fields = { wait: options.timeout, before: options.before };
      const outcome = await new ApiClient(options).call<Outcome<Result>>(method, agentPath(address) + suffix, fields);
      printOutcome(outcome, options.json, (result) => describe(result, address));
    });
  const briefly = (status: AgentStatus, address: string): string => `${address} is ${describePhase(status)}.`;
  add('stop', 'stop an agent; it keeps its state and its mail', ['POST', '/stop'], briefly);
  add('start', 'start a stopped agent', ['POST', '/start'], briefly);
  add('inspect', "show an agent's heap, turns, failures and state", ['GET', ''], describeAgent);
  add<SavedState>('state', "print an agent's state as JSON", ['GET', '/state'], ({ state }) =>
    JSON.stringify(state),
  ).addOption(new Option('--before <event>', 'the state that its latest swap or rollback replaced').choices(OCCASIONS));

  addTravelVerbs(parent);

  withApiOptions(
    verb(
      parent,
      'remove <name[@devices]>',
      'remove an agent and its state, now or when each device next connects',
      'midge agent remove thermostat@pi-1',
      'midge agent remove thermostat --to site=north --dry-run',
    )
      .option('--to <devices>', TARGETS, moreTargets)
      .option('--dry-run', 'show which devices have it, and change nothing')
      .addOption(waitOption())
      .option('--no-wait', 'return as soon as the gateway has it')
      .addOption(watchTimeoutOption()),
  ).action(async (address: string, options: ApiOptions & WatchOptions & { to?: string; dryRun?: true }) => {
    const [name, to] = splitAddress(address, options.to);
    if (to === undefined) refuse(`say where: ${name}@DEVICE, or --to with ${TARGETS}.`);
    const api = new ApiClient(options);
    if (options.dryRun) showPreview(await api.call('POST', 'removals', { name, to, dryRun: true }), options.json);
    else await watchRollout(api, await api.call('POST', 'removals', { name, to }), options);
  });
};
