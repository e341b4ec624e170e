import { addressOf, GATEWAY_MANAGER, isName, nodeOf } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import { type RandomBytes, toHex } from '../../encoding/bytes.ts';
import { isObject, type Value, type ValueObject } from '../../encoding/value.ts';
import type { Arguments } from '../../engine/instance.ts';
import { checkGranted } from '../../host/grants.ts';
import type { TurnContext } from '../../host/turn-context.ts';
import { DEFAULT_MOVE_TIMEOUT, MoveTimeout } from './limits.ts';
import { TRAVEL } from './steps.ts';

/* Reads the arguments of `ctx.moveTo`, `clone`, `spawn`, `dispose` and `neighbours`. It changes nothing. */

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

export function wishFrom(
  stage: TurnContext,
  call: 'moveTo' | 'clone' | 'spawn' | 'dispose',
  args: Arguments,
): MigrationRequest {
  const { services, agent, app } = stage;
  if (call !== 'dispose') checkGranted(stage, `call ${call}`, call === 'moveTo' ? 'move' : 'spawn');
  checkHasFleet(stage, call);
  if (call === 'dispose') return { cause: 'end' };
  const to = checkNode(args.read(0, 'the node', SHORT_TEXT) ?? (call === 'moveTo' ? undefined : services.node));
  const patience = args.readProperty(1, 'timeout', SHORT_TEXT) ?? DEFAULT_MOVE_TIMEOUT;
  const trip = { to, timeout: checked(MoveTimeout, patience, '"timeout"') };
  if (call === 'moveTo') return { cause: 'move', ...trip };
  const address = newCopyAddress(app.manifest.name, nodeOf(agent.address), services.randomBytes);
  if (call === 'clone') return { cause: call, address, ...trip };
  const state = args.readProperty(1, 'state', services.profile.state) ?? {};
  if (!isObject(state)) throw new MidgeError('bad-input', '"state" must be an object.');
  return { cause: call, address, state, ...trip };
}

export function neighboursQuestion(stage: TurnContext, labels: Value | undefined): Message {
  checkGranted(stage, 'call neighbours', 'move', 'spawn');
  checkHasFleet(stage, 'neighbours');
  if (labels !== undefined && typeof labels !== 'string')
    throw new MidgeError('bad-input', `expected labels such as "site=north", but got ${quote(labels)}.`);
  const { address } = stage.agent;
  return {
    performative: 'request',
    sender: address,
    receivers: [GATEWAY_MANAGER],
    ontology: TRAVEL,
    content: labels ?? '',
  };
}

function checkHasFleet({ services }: TurnContext, call: string): void {
  if (!services.onWish)
    throw new MidgeError('unreachable', `${call} needs a fleet, and this node runs alone. Try \`midge dev\`.`);
}
