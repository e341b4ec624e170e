import { type Command, Option } from 'commander';
import type { Outcome } from '../../gateway/core/devices/orders.ts';
import type { Attributes, RouteEntry } from '../../gateway/features/mobility/views.ts';
import { parseDuration } from '../../runtime/base/units.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { PENDING, timeoutOption } from '../api/outcome.ts';
import { checkAddress } from '../options/agent-address.ts';
import { withApiOptions } from '../options/api.ts';
import { parsedBy } from '../options/common.ts';
import { print, printEach, printJson, printList, remark } from '../terminal/output.ts';
import { verb } from './verb.ts';

type Options = ApiOptions & { readonly timeout: number; readonly within?: number };

/** Adds the parts of `midge agent` that concern mobility. */
export function addMobilityVerbs(parent: Command): void {
  const addMove = (usage: string, summary: string, example: string): Command =>
    withApiOptions(
      verb(parent, usage, summary, example)
        .addOption(
          new Option('--within <time>', 'how long the destination has to get ready (default: 1m)').argParser(
            parsedBy(parseDuration),
          ),
        )
        .addOption(timeoutOption('70s')),
    );

  addMove(
    'move <name@home> <node>',
    'move an agent, with its state and its mail',
    'midge agent move scout@pi-1 pi-2',
  ).action((address: string, to: string, options: Options) =>
    order(address, options, (api, terms) => api.call('POST', 'agents/:address/move', { ...terms, to })),
  );
  addMove(
    'clone <name@home> <node>',
    'make a copy of an agent, with its state, on a node',
    'midge agent clone scout@pi-1 pi-2',
  ).action((address: string, to: string, options: Options) =>
    order(address, options, (api, terms) => api.call('POST', 'agents/:address/clone', { ...terms, to })),
  );
  addMove('recall <name@home>', 'bring an agent home from wherever it is', 'midge agent recall scout@pi-1').action(
    (address: string, options: Options) =>
      order(address, options, (api, terms) => api.call('POST', 'agents/:address/recall', terms)),
  );

  withApiOptions(
    verb(parent, 'route <name@home>', "show an agent's travel log", 'midge agent route scout@pi-1'),
  ).action(async (address: string, options: ApiOptions) => {
    const log = await new ApiClient(options).get('agents/:address/log', { address: checkAddress(address) });
    printEach(log, options, describeEntry);
  });

  withApiOptions(
    verb(parent, 'travellers', 'list the agents that have moved, and where each is', 'midge agent travellers'),
  ).action(async (options: ApiOptions) => {
    const all = await new ApiClient(options).get('agents');
    printList(all, options, {
      header: ['AGENT', 'STATE', 'PLACE', 'OWNER', 'HOPS', 'EXPIRES'],
      row: rowOf,
      ifNone: 'No agent has moved. Move one with `midge agent move NAME@HOME NODE`.',
    });
  });
}

async function order(
  address: string,
  options: Options,
  send: (api: ApiClient, terms: { address: string; timeout?: number; wait: number }) => Promise<Outcome<Attributes>>,
): Promise<void> {
  const terms = { address: checkAddress(address), timeout: options.within, wait: options.timeout };
  const outcome = await send(new ApiClient(options), terms);
  const { result } = outcome;
  if (!result) process.exitCode = PENDING;
  if (options.json) printJson(outcome);
  else if (result) print(`${result.address} is on ${result.place}.`);
  else remark('It is not decided yet, and goes on without this command. Follow it with `midge agent travellers`.');
}

function rowOf({ address, state, place, destination, owner, hops, limits, expiresAt }: Attributes): string[] {
  return [
    address,
    state,
    destination ? `${place} to ${destination}` : place,
    owner,
    `${hops}/${limits.hops}`,
    expiresAt ?? '-',
  ];
}

function describeEntry({ time, event, cause, from, to, reason }: RouteEntry): string {
  const way = to === null ? `on ${from}` : `${from} to ${to}`;
  return `${time}  ${event.padEnd(7)}  ${cause.padEnd(6)}  ${way}${reason ? `: ${reason.replace(/\s+/g, ' ')}` : ''}`;
}
