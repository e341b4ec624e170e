import * as v from 'valibot';
import { addressOf, addressOn, GATEWAY, MANAGER, nameOn } from '../../../runtime/acl/address.ts';
import type { Clock } from '../../../runtime/base/clock.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { LOG_LEVELS, type LogLine } from '../../../runtime/host/log-buffer.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { type Call, count, route } from '../../../runtime/node/api/route.ts';
import { rethrowFor } from '../../core/access/other-devices.ts';
import { giveOrder } from '../../core/devices/orders.ts';
import { mayOperate } from '../locations/access.ts';
import type { MigrationCoordinator } from '../mobility/coordinator.ts';

export interface NodeLog {
  readonly lines: readonly LogLine[];
  readonly hasMore: boolean;
  /** The boot that numbered these lines. Give it with the next `after`. */
  readonly run: number;
}

/** Longer than a device waits for a new line before it answers. */
const LOG_WAIT = 90_000;
const POLL_GAP = 500;
const WITHHELD = { agent: MANAGER, bundle: '', text: 'a line of a visitor, which this token may not read.' };

/** A device's answer is not trusted to have this shape. */
const LogPage = v.object({
  hasMore: v.boolean(),
  lines: v.array(
    v.object({
      number: v.number(),
      time: v.number(),
      agent: v.string(),
      bundle: v.string(),
      level: v.picklist(LOG_LEVELS),
      text: v.string(),
    }),
  ),
});

const QUERY = {
  node: v.string(),
  name: v.optional(v.string()),
  after: v.optional(count(), 0),
  run: v.optional(count()),
  follow: v.optional(v.literal('true')),
};
type LogQuery = v.InferOutput<v.ObjectSchema<typeof QUERY, undefined>>;

export const logRoutes = (coordinator: MigrationCoordinator) => [
  /** Asks a node for a page of its log, or of one agent's. If it has restarted since `run`, `after` counts as 0. */
  route('GET', '/v1/nodes/:node/logs', 'read', QUERY, (query, call): Promise<NodeLog> => {
    checkReaches(call.caller, query.node);
    return readLog(coordinator, query, call).catch(rethrowFor(coordinator.fleet, call.caller));
  }),
];

/** A node that restarts forgets the question and renumbers its lines, so it is then asked again from the start. */
async function readLog(coordinator: MigrationCoordinator, query: LogQuery, call: Call): Promise<NodeLog> {
  const { node, name, address, run } = sourceOf(coordinator, query);
  const isOutdated = (): boolean => sourceOf(coordinator, query).run !== run;
  const args = { name, after: (query.run ?? run) === run ? query.after : 0, wait: query.follow && true };
  const outdated = new AbortController();
  const stopPolling = whenTrue(coordinator.node.services.clock, isOutdated, () => outdated.abort());
  const patience = { wait: LOG_WAIT, signal: AbortSignal.any([call.signal, outdated.signal]) };
  const order = { node, action: 'logs', args, about: address, isQuestion: true };
  const outcome = await giveOrder(coordinator, order, patience)
    .catch((error) => (outdated.signal.aborted ? undefined : Promise.reject(error)))
    .finally(stopPolling);
  if (!outcome || runOf(coordinator, node) !== run) return readLog(coordinator, { run, ...query }, call);
  const page = v.safeParse(LogPage, outcome.result);
  if (!page.success) throw new MidgeError('bad-input', `${node} sent something that is not a log.`);
  const mayRead = ({ agent }: LogLine): boolean =>
    mayOperate(coordinator.registry, call.caller, addressOn(node, agent));
  const visible = page.output.lines.map((line) => (mayRead(line) ? line : { ...line, ...WITHHELD }));
  const lines = await coordinator.deployer.bundles.withSourceLines(visible);
  return { lines, hasMore: page.output.hasMore, run: run as number };
}

function runOf({ node, fleet }: MigrationCoordinator, name: string): number | undefined {
  if (name === GATEWAY) return node.run;
  return fleet.get(name)?.run;
}

/** An agent that is away writes to the log of the node that it visits. */
function sourceOf(
  coordinator: MigrationCoordinator,
  { node: home, name }: LogQuery,
): Pick<LogQuery, 'node' | 'name' | 'run'> & { readonly address?: string } {
  const address = name === undefined || name.includes('@') ? undefined : addressOf(name, home);
  const node = address ? coordinator.registry.placeOf(address) : home;
  return { node, address, name: address ? nameOn(node, address) : name, run: runOf(coordinator, node) };
}

/** Polls `holds`, and runs `act` once it is true. Returns a function that stops the polling. */
function whenTrue(clock: Clock, holds: () => boolean, act: () => void): () => void {
  const poll = (): void => {
    if (holds()) act();
    else cancel = clock.after(POLL_GAP, poll);
  };
  let cancel = clock.after(POLL_GAP, poll);
  return () => cancel();
}
