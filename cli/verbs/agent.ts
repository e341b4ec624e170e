import type { Outcome } from '../../gateway/orders.ts';
import type { AgentDetails, AgentStatus } from '../../runtime/host/status.ts';
import { formatSize } from '../../runtime/units.ts';
import { ApiClient, type ApiOptions, agentPath, withApiOptions } from '../api-client.ts';
import { printOutcome, timeoutOption } from '../outcome.ts';
import { type Verb, verb } from '../verb.ts';

type Options = ApiOptions & { readonly timeout: number };

export const describePhase = ({ phase, slowed, problem }: AgentStatus): string =>
  `${phase}${slowed ? ', slowed' : ''}${problem ? `: ${problem}` : ''}`;

export const agent: Verb = (program) => {
  const parent = verb(
    program,
    'agent',
    'stop, start, remove or inspect an agent',
    'midge agent inspect thermostat@pi-1',
  );
  const add = <Result>(
    name: string,
    summary: string,
    method: 'GET' | 'POST' | 'DELETE',
    describe: (result: Result, address: string) => string,
  ): void => {
    withApiOptions(
      verb(parent, `${name} <name@device>`, summary, `midge agent ${name} thermostat@pi-1`).addOption(
        timeoutOption('30s'),
      ),
    ).action(async (address: string, options: Options) => {
      const path = agentPath(address) + (method === 'POST' ? `/${name}` : '');
      const outcome = await new ApiClient(options).call<Outcome<Result>>(method, path, { wait: options.timeout });
      printOutcome(outcome, options.json, (result) => describe(result, address));
    });
  };
  const briefly = (status: AgentStatus, address: string): string => `${address} is ${describePhase(status)}.`;
  add('stop', 'stop an agent; it keeps its state and its mail', 'POST', briefly);
  add('start', 'start a stopped agent', 'POST', briefly);
  add('remove', 'remove an agent, and its state', 'DELETE', briefly);
  add('inspect', "show an agent's heap, turns, failures and state", 'GET', inDetail);
};

function inDetail(details: AgentDetails, address: string): string {
  const { heap, state } = details;
  const rows = {
    agent: `${address}, running ${details.app} ${details.version}`,
    phase: `${describePhase(details)} (${details.pinned ? 'pinned awake' : details.awake ? 'awake' : 'asleep'})`,
    heap: `${formatSize(heap.used)} used, ${formatSize(heap.peak)} at its peak, of ${formatSize(heap.limit)}`,
    turns: details.turns,
    failures: details.failures,
    cpu: `${details.cpuMilliseconds} ms`,
    mail: `${details.mail} waiting`,
    timers: details.timers.join(', ') || 'none',
    config: JSON.stringify(details.config),
    state: state === undefined ? `${formatSize(details.stateBytes)}, too large to show` : JSON.stringify(state),
  };
  return Object.entries(rows)
    .map(([name, value]) => `${name.padEnd(9)} ${value}`)
    .join('\n');
}
