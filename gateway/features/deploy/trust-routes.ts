import * as v from 'valibot';
import { describeChange } from '../../../runtime/bundle/trust-changes.ts';
import { readTrustList } from '../../../runtime/bundle/trust-list.ts';
import { toBase64 } from '../../../runtime/encoding/bytes.ts';
import { base64, route } from '../../../runtime/node/api/route.ts';
import type { Deployer } from './deployer.ts';

export interface TrustStatus {
  /** The key that devices pin, in base64. */
  readonly firstRoot: string;
  /** Every signed list, oldest first, in base64. */
  readonly lists: readonly string[];
  /** Devices that have not confirmed the latest. */
  readonly behind: readonly string[];
}

export function trustRoutes({ gateway, trust, commands, reconciler, locator }: Deployer) {
  const { fleet, rootKey } = gateway;
  const trustStatus = (isVisible: (node: string) => boolean): TrustStatus => ({
    firstRoot: toBase64(rootKey),
    lists: trust.documents.map(toBase64),
    behind: [...fleet.members]
      .map(({ name }) => name)
      .filter((name) => isVisible(name) && commands.trustOf(name) < trust.current.number),
  });

  return [
    /** Gives the signed trust lists, and the devices that have not confirmed the latest. */
    route('GET', '/v1/trust', 'read', {}, (_, { caller }) => trustStatus(caller.reaches)),

    /** Takes the whole history of signed trust lists, oldest first, and passes it on to devices. */
    route('POST', '/v1/trust', 'admin', { lists: v.array(base64) }, ({ lists }, { caller, record }) => {
      let before = trust.current;
      for (const list of lists.slice(trust.documents.length).map(readTrustList)) {
        record('trust', `list ${list.number}: ${describeChange(before, list)}`);
        before = list;
      }
      trust.extend(lists);
      for (const target of [locator.own, ...fleet.members]) reconciler.review(target);
      return trustStatus(caller.reaches);
    }),
  ];
}
