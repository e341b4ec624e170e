import { addressOf, GATEWAY_MANAGER, isName, nodeOf } from '../../acl/address.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import { type RandomBytes, toHex } from '../../encoding/bytes.ts';
import { encodeCbor } from '../../encoding/cbor.ts';
import { isObject, type Value, type ValueObject } from '../../encoding/value.ts';
import type { Arguments } from '../../engine/arguments.ts';
import type { Agent } from '../../host/agent.ts';
import type { CallHandler } from '../../host/extension.ts';
import { checkGranted } from '../../host/grants.ts';
import type { Host } from '../../host/host.ts';
import { ask, REQUEST_TIMEOUT, readShort } from '../../host/syscalls.ts';
import type { AgentTurn } from '../../host/turn.ts';
import type { TurnContext } from '../../host/turn-context.ts';
import type { Feature } from '../../node/feature.ts';
import { mobilityGuest } from './guest.ts';
import { DEFAULT_MOVE_TIMEOUT, MoveTimeout } from './limits.ts';
import { TRAVEL } from './steps.ts';

type Trip = { readonly to: string; readonly timeout: number };

export type CopyRequest = Trip & {
  readonly cause: 'clone' | 'spawn';
  readonly address: string;
  /** What a spawned agent starts with, over its defaults. */
  readonly state?: ValueObject;
};

/** What a turn has asked for. It is granted or not once the turn has committed. */
export type MigrationRequest = (Trip & { readonly cause: 'move' }) | CopyRequest | { readonly cause: 'end' };

const SHORT_TEXT = 256;
/** Leaves room for the suffix in a name of 63 characters. */
const LONGEST_STEM = 50;

/** A copy shares its parent's home, so its address earns it no trust that its parent lacks. */
export const newCopyAddress = (app: string, home: string, randomBytes: RandomBytes): string =>
  addressOf(`${app.slice(0, LONGEST_STEM)}-${toHex(randomBytes(4))}`, home);

export function checkNode(node: Value | undefined): string {
  if (typeof node === 'string' && isName(node)) return node;
  throw new MidgeError('bad-input', `${quote(node)} is not the name of a node, such as "pi-1" or "gateway".`);
}

type Call = 'moveTo' | 'clone' | 'spawn' | 'dispose';

/** One turn's own state: whether it has called `moveTo` or `dispose`. */
const leaving = (): { isLeaving: boolean } => ({ isLeaving: false });

/**
 * The host's side of `ctx.moveTo`, `clone`, `spawn`, `dispose` and `neighbours`.
 * @param onRequest runs within the commit of the turn that asked. A node that runs alone has none.
 */
export function mobilityCalls(
  onRequest: ((agent: Agent, request: MigrationRequest) => void) | undefined,
): Record<Call | 'neighbours', CallHandler> {
  function checkHasFleet(call: string): void {
    if (!onRequest)
      throw new MidgeError('unreachable', `${call} needs a fleet, and this node runs alone. Try \`midge dev\`.`);
  }

  /** @returns the address of the copy, if it asks for one */
  function migrate(call: Call, turn: AgentTurn, args: Arguments): string | undefined {
    if (call !== 'dispose') checkGranted(turn.context, `call ${call}`, call === 'moveTo' ? 'move' : 'spawn');
    checkHasFleet(call);
    const request = requestFrom(turn.context, call, args);
    const copy = 'address' in request ? request : undefined;
    const local = turn.local(leaving);
    if (turn.isHook('stop') || turn.isHook('dispose'))
      throw new MidgeError('conflict', 'an agent that is stopping cannot move, end or be copied.');
    if (!copy && local.isLeaving) throw new MidgeError('conflict', 'this turn has called moveTo or dispose already.');
    turn.effects.add({
      bytes: copy?.state && encodeCbor(copy.state).length,
      commit: (agent) => onRequest?.(agent, request),
    });
    turn.isLast = true;
    if (copy) turn.allowedReceivers = (turn.allowedReceivers ?? new Set()).add(copy.address);
    else local.isLeaving = true;
    return copy?.address;
  }

  return {
    moveTo: (turn, args) => migrate('moveTo', turn, args),
    clone: (turn, args) => migrate('clone', turn, args),
    spawn: (turn, args) => migrate('spawn', turn, args),
    dispose: (turn, args) => migrate('dispose', turn, args),
    neighbours(turn, args) {
      const labels = readShort(args, 0);
      checkGranted(turn.context, 'call neighbours', 'move', 'spawn');
      checkHasFleet('neighbours');
      if (labels !== undefined && typeof labels !== 'string')
        throw new MidgeError('bad-input', `expected labels such as "site=north", but got ${quote(labels)}.`);
      const sender = turn.context.agent.address;
      return ask(
        turn,
        { performative: 'request', sender, receivers: [GATEWAY_MANAGER], ontology: TRAVEL, content: labels ?? '' },
        REQUEST_TIMEOUT,
        false,
      );
    },
  };
}

/** In place of mobility, on a node with no fleet: each call throws an error that says so. */
export const alone: Feature<{ readonly host: Host }> = {
  name: 'mobility',
  guest: mobilityGuest,
  open({ host }) {
    host.extend({ calls: mobilityCalls(undefined) });
    return {};
  },
};

function requestFrom({ services, agent, app }: TurnContext, call: Call, args: Arguments): MigrationRequest {
  if (call === 'dispose') return { cause: 'end' };
  const to = checkNode(args.read(0, 'the node', SHORT_TEXT) ?? (call === 'moveTo' ? undefined : services.node));
  const timeout = args.readProperty(1, 'timeout', SHORT_TEXT) ?? DEFAULT_MOVE_TIMEOUT;
  const trip = { to, timeout: checked(MoveTimeout, timeout, '"timeout"') };
  if (call === 'moveTo') return { cause: 'move', ...trip };
  const address = newCopyAddress(app.manifest.name, nodeOf(agent.address), services.randomBytes);
  if (call === 'clone') return { cause: call, address, ...trip };
  const state = args.readProperty(1, 'state', services.profile.state) ?? {};
  if (!isObject(state)) throw new MidgeError('bad-input', '"state" must be an object.');
  return { cause: call, address, state, ...trip };
}
