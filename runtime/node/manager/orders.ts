import { GATEWAY_MANAGER } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import type { Profile } from '../../base/profiles.ts';
import { BASE_ID_BYTES, unpackBundle } from '../../bundle/transfer.ts';
import { toHex } from '../../encoding/bytes.ts';
import { isObject, type Value, type ValueObject } from '../../encoding/value.ts';
import { DEFAULT_PROBATION, type InstallOptions, LONGEST_PROBATION } from '../../host/deployment.ts';
import type { Host } from '../../host/host.ts';
import { OCCASIONS } from '../../host/saved-states.ts';
import { statusToRow } from './status-report.ts';

/* What a node's manager can be asked to do. docs/protocol.md gives each order's arguments. */

export interface Order {
  readonly action: Value | undefined;
  readonly args: ValueObject;
}

export function orderIn({ content }: Message): Order {
  const { action, args } = isObject(content) ? content : ({} as ValueObject);
  return { action, args: isObject(args) ? args : {} };
}

/** Throws a `MidgeError` to refuse the order. */
export type OrderHandler = (args: ValueObject, sender: string, message: Message) => Value | Promise<Value>;
export type Orders = Readonly<Record<string, OrderHandler>>;

export function refuseOrder(message: Message): never {
  throw new MidgeError('bad-input', `${quote(orderIn(message).action)} is not an order, or lacks its arguments.`);
}

/** For an order whose `name` argument is an agent's. */
export function agentOrder(carryOut: (name: string, args: ValueObject) => Promise<Value>): OrderHandler {
  return (args, _, message) => (typeof args.name === 'string' ? carryOut(args.name, args) : refuseOrder(message));
}

/** The orders that every node takes. Features add more. */
export function kernelOrders(host: Host, profile: Profile): Orders {
  return {
    install: async (args, _, message) =>
      host.install(await bundleIn(args, host, profile), installOptionsIn(args, message)),
    async trust({ lists }, _, message) {
      if (!Array.isArray(lists) || !lists.every((list) => list instanceof Uint8Array)) refuseOrder(message);
      await host.followTrust(lists);
      return host.trust.number;
    },
    report: () => reportOn(host),
    inspect: agentOrder((name) => host.inspect(name, profile.state / 2)),
    state: agentOrder((name, { before }) => {
      const occasion = OCCASIONS.find((known) => known === before);
      return occasion ? host.replacedState(name, occasion) : host.state(name);
    }),
    start: agentOrder((name) => host.start(name)),
    stop: agentOrder((name) => host.stop(name)),
    park: agentOrder((name) => host.park(name)),
    remove: agentOrder((name) => host.remove(name)),
  };
}

/** Every agent and the trust list's number, for a gateway that has lost what it was told. */
const reportOn = (host: Host): Value => ({
  agents: Object.fromEntries(host.list().map((status) => [status.name, statusToRow(status)])),
  trust: host.trust.number,
});

async function bundleIn({ bundle, packed, delta }: ValueObject, host: Host, profile: Profile): Promise<Uint8Array> {
  if (bundle instanceof Uint8Array) return bundle;
  if (packed instanceof Uint8Array) return unpackBundle(packed, undefined, profile.bundle);
  if (!(delta instanceof Uint8Array)) throw new MidgeError('bad-input', 'an install needs a bundle.');
  const base = await host.findBundle(toHex(delta.subarray(0, BASE_ID_BYTES)));
  if (base) return unpackBundle(delta.subarray(BASE_ID_BYTES), base, profile.bundle);
  throw new MidgeError('bad-bundle', 'the transfer is a delta from a bundle that this node does not hold.');
}

function installOptionsIn(args: ValueObject, { sender, replyWith }: Message): InstallOptions {
  const { name, config, pinned, probation, swapOut, rollback } = args;
  return {
    name: typeof name === 'string' ? name : undefined,
    config: isObject(config) ? config : undefined,
    pinned: typeof pinned === 'boolean' ? pinned : undefined,
    // On the wire, the first word of the gateway's `replyWith` is also the deployment's tag, which saves sending it twice.
    tag: sender === GATEWAY_MANAGER ? replyWith?.split(' ')[0] : undefined,
    probation: typeof probation === 'number' ? Math.max(0, Math.min(probation, LONGEST_PROBATION)) : DEFAULT_PROBATION,
    swapOut: typeof swapOut === 'string' ? swapOut : undefined,
    rollback: rollback instanceof Uint8Array ? rollback : undefined,
  };
}
