import * as v from 'valibot';
import { addressOf, checkName, GATEWAY, nameOf } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import type { TravelLimits } from '../../../runtime/bundle/travel-limits.ts';
import { fromJson } from '../../../runtime/encoding/json.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import { DEFAULT_MOVE_TIMEOUT, MoveTimeout } from '../../../runtime/features/mobility/limits.ts';
import { newCopyAddress } from '../../../runtime/features/mobility/requests.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { base64, type Call, count, milliseconds } from '../../../runtime/node/api/route.ts';
import { checkConfig } from '../deploy/config.ts';
import { checkDestination } from '../locations/access.ts';
import type { Traveller } from '../locations/location-registry.ts';
import type { MigrationCoordinator } from './coordinator.ts';

export const POSTED = {
  bundle: base64,
  name: v.optional(v.string()),
  to: v.optional(v.string(), GATEWAY),
  state: v.optional(v.unknown(), {}),
  config: v.optional(v.unknown(), {}),
  /** Each of these can only lower the limit that its publisher has signed. */
  lifetime: v.optional(v.pipe(milliseconds, v.minValue(1))),
  hops: v.optional(count()),
  copies: v.optional(count()),
  timeout: v.optional(v.pipe(count(), MoveTimeout), DEFAULT_MOVE_TIMEOUT),
  wait: v.optional(milliseconds, 30_000),
};

type Posted = v.InferOutput<v.ObjectSchema<typeof POSTED, undefined>>;

/** Gives an agent a home at the gateway, and sends it to its first node. @returns its record, as it was before it left */
export function postAgent(
  coordinator: MigrationCoordinator,
  input: Posted,
  { caller, record }: Call,
): Pick<Traveller, 'address' | 'logged'> {
  const { node, deployer, registry, policy } = coordinator;
  const { to, timeout } = input;
  checkDestination(coordinator.fleet, caller, to);
  const bundle = node.features.use(mobility).records.transfer.checkCode(input.bundle);
  const { name: app, version, travel: signed } = bundle.manifest;
  const state = fromJson(input.state, 'state');
  if (!isObject(state)) throw new MidgeError('bad-input', '"state" must be an object.');
  const config = checkConfig(input.config, bundle.manifest.config);
  // A name at the gateway may be one that other agents trust.
  if (input.name !== undefined) checkReaches(caller, GATEWAY);
  const address =
    input.name === undefined
      ? newCopyAddress(app, GATEWAY, node.services.randomBytes)
      : addressOf(checkName(input.name), GATEWAY);
  const isDeployed = deployer.rollouts
    .of(nameOf(address))
    .some(({ record }) => record.selector.names.includes(GATEWAY));
  if (isDeployed || node.host.status(nameOf(address)) || registry.away.has(address))
    throw new MidgeError('conflict', `there is an agent ${address} already. Choose another name, or leave it out.`);
  const lowered = (limit: keyof TravelLimits): number => Math.min(signed[limit], input[limit] ?? signed[limit]);
  const limits = { lifetime: lowered('lifetime'), hops: lowered('hops'), copies: lowered('copies') };
  record('post agent', `${app} ${version} (${bundle.id.slice(0, 8)}) as ${address} to ${to}`);
  const depart = node.features.use(mobility).departures.prepare({ address, bundle, to, timeout, state, config });
  const { logged } = policy.enroll(address, { owner: caller.name, labels: caller.labels }, limits);
  depart();
  return { address, logged };
}
