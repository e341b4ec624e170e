import { nodeOf } from '../../../runtime/acl/address.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import type { Unit } from '../../features/units/units.ts';
import { now } from './api.ts';
import { useMay } from './identity.ts';
import { linkTo, navigate, useLocation } from './navigation.ts';
import { type Command, commandFor, type Send } from './use-command.ts';
import type { Query } from './use-query.ts';

/** Limited, so that a forgotten subscription does not use the link for ever. */
const SUBSCRIPTION_LENGTH = 3_600_000;

export const isFollowed = (unit: Unit | undefined): boolean =>
  unit?.subscription === 'active' || unit?.subscription === 'pending';

/** Why a unit may no longer be where it is shown, if there is a reason. */
export function doubtAbout(unit: Unit): string | undefined {
  if (unit.fixLostAt) return 'no fix';
  if (!unit.isReachable) return 'offline';
  return unit.subscription === 'active' ? undefined : isFollowed(unit) ? 'waiting for it' : 'not subscribed';
}

/** The subject that its status names, or else its device. */
export function nameOfUnit({ address, status }: Unit): string {
  return isObject(status) && typeof status.subject === 'string' && status.subject.trim()
    ? status.subject.slice(0, 100)
    : nodeOf(address);
}

export const subscriptionCommand = (address: string): Command => commandFor(`subscription/${address}`);

export const subscribe = (send: Send, address: string): Promise<Unit> =>
  send('POST', 'units/:address/subscription', {
    address,
    onChange: true,
    until: new Date(now() + SUBSCRIPTION_LENGTH).toISOString(),
  });

/** A click on a unit shows it, and subscribes to its status unless the gateway already has. */
export function useOpenUnit(units: Query<readonly Unit[]>): (address: string) => void {
  const maySend = useMay('send');
  const { query } = useLocation();
  return (address) => {
    navigate(linkTo('units', address, query));
    if (maySend && !isFollowed(units.data?.find((unit) => unit.address === address)))
      subscriptionCommand(address).run((send) => subscribe(send, address).then(units.refresh));
  };
}
