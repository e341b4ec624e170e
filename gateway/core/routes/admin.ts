import * as v from 'valibot';
import { describeChange } from '../../../runtime/bundle/trust-changes.ts';
import { readTrustList } from '../../../runtime/bundle/trust-list.ts';
import { toBase64 } from '../../../runtime/encoding/bytes.ts';
import { base64, count, milliseconds, route } from '../../../runtime/node/api.ts';
import { ACTIONS, formatLabels } from '../../../runtime/node/caller.ts';
import { restorationRoutes } from '../../features/backup/routes.ts';
import { parseLabels } from '../devices/labels.ts';
import type { Gateway } from '../gateway.ts';

export interface TrustStatus {
  /** The key that devices pin, in base64. */
  readonly firstRoot: string;
  /** Every signed list, oldest first, in base64. */
  readonly lists: readonly string[];
  /** Devices that have not confirmed the latest. */
  readonly behind: readonly string[];
}

export function adminRoutes(gateway: Gateway) {
  const { deployer, tokens, audit, fleet, rootKey } = gateway;
  const { trust, errands } = deployer;
  const trustStatus = (isVisible: (node: string) => boolean): TrustStatus => ({
    firstRoot: toBase64(rootKey),
    lists: trust.documents.map(toBase64),
    behind: [...fleet.members]
      .map(({ name }) => name)
      .filter((name) => isVisible(name) && errands.trustOf(name) < trust.current.number),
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
      deployer.publishTrust(lists);
      return trustStatus(caller.reaches);
    }),

    /** Lists the named API tokens, without their secrets. */
    route('GET', '/v1/tokens', 'admin', {}, () => tokens.list()),

    /** Makes a named API token, which cannot be shown again. */
    route(
      'POST',
      '/v1/tokens',
      'admin',
      {
        name: v.string(),
        actions: v.pipe(v.array(v.picklist(ACTIONS)), v.nonEmpty()),
        labels: v.optional(v.array(v.string()), []),
        expires: v.optional(milliseconds),
      },
      ({ name, actions, expires, ...input }, { record }) => {
        const labels = parseLabels(input.labels);
        record('make token', `${name}: ${actions.join(', ')} ${formatLabels(labels)}`.trim());
        return { name, token: tokens.create(name, actions, labels, expires) };
      },
    ),

    /** Revokes an API token. */
    route('DELETE', '/v1/tokens/:name', 'admin', { name: v.string() }, ({ name }, { record }) => {
      record('revoke token', name);
      tokens.revoke(name);
      return { name };
    }),

    /** Gives a page of the audit log. */
    route(
      'GET',
      '/v1/audit',
      'admin',
      { after: v.optional(count()), limit: v.optional(count(10_000), 50) },
      ({ after, limit }) => audit.read(after, limit),
    ),

    ...restorationRoutes(gateway),
  ];
}
