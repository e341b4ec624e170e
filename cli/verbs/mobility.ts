import type { Outcome } from '../../gateway/core/devices/orders.ts';
import type { Attributes, RouteEntry } from '../../gateway/features/mobility/views.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { printOutcome, timeoutOption } from '../api/outcome.ts';
import { checkAddress } from '../options/agent-address.ts';
import { duration } from '../options/common.ts';
import { type Cell, printEach, printList } from '../terminal/output.ts';
import type { MidgeCommand } from './verb.ts';

type Options = ApiOptions & { readonly timeout: number; readonly within?: number };

const UNDECIDED = 'It is not decided yet, and goes on without this command. Follow it with `midge agent travellers`.';

/** Adds the parts of `midge agent` that concern mobility. */
export function addMobilityVerbs(parent: MidgeCommand): void {
  const addMove = (usage: string, summary: string, example: string): MidgeCommand =>
    parent
      .verb(usage, summary, example)
      .option('--within <time>', 'how long the destination has to get ready (default: 1m)', duration)
      .addOption(timeoutOption('70s'));

  addMove(
    'move <name@home> <node>',
    'move an agent, with its state and its mail',
    'midge agent move scout@pi-1 pi-2',
  ).apiAction(sendTo('move'));
  addMove(
    'clone <name@home> <node>',
    'make a copy of an agent, with its state, on a node',
    'midge agent clone scout@pi-1 pi-2',
  ).apiAction(sendTo('clone'));
  addMove('recall <name@home>', 'bring an agent home from wherever it is', 'midge agent recall scout@pi-1').apiAction(
    async (api, address: string, options: Options) =>
      printMove(await api.call('POST', 'agents/:address/recall', termsOf(address, options)), options),
  );

  parent
    .verb('route <name@home>', "show an agent's travel log", 'midge agent route scout@pi-1')
    .apiAction(async (api, address: string, options: ApiOptions) => {
      const log = await api.get('agents/:address/log', { address: checkAddress(address) });
      printEach(log, options, describeEntry);
    });

  parent
    .verb('travellers', 'list the agents that have moved, and where each is', 'midge agent travellers')
    .apiAction(async (api, options: ApiOptions) => {
      printList(await api.get('agents'), options, {
        header: ['AGENT', 'STATE', 'PLACE', 'OWNER', 'HOPS', 'EXPIRES'],
        row: rowOf,
        ifNone: 'No agent has moved. Move one with `midge agent move NAME@HOME NODE`.',
      });
    });
}

const termsOf = (address: string, { within, timeout }: Options) => ({
  address: checkAddress(address),
  timeout: within,
  wait: timeout,
});

const sendTo = (way: 'move' | 'clone') => async (api: ApiClient, address: string, to: string, options: Options) =>
  printMove(await api.call('POST', `agents/:address/${way}`, { ...termsOf(address, options), to }), options);

const printMove = (outcome: Outcome<Attributes>, { json }: Options): void =>
  printOutcome(outcome, json, ({ address, place }) => `${address} is on ${place}.`, UNDECIDED);

function rowOf({ address, state, place, destination, owner, hops, limits, expiresAt }: Attributes): Cell[] {
  const where = destination ? `${place} to ${destination}` : place;
  return [address, state, where, owner, `${hops}/${limits.hops}`, expiresAt];
}

function describeEntry({ time, event, cause, from, to, reason }: RouteEntry): string {
  const way = to === null ? `on ${from}` : `${from} to ${to}`;
  return `${time}  ${event.padEnd(7)}  ${cause.padEnd(6)}  ${way}${reason ? `: ${reason.replace(/\s+/g, ' ')}` : ''}`;
}
