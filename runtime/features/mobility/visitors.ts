import { matchesPattern } from '../../acl/address.ts';
import { MidgeError } from '../../base/errors.ts';
import { fingerprintOf } from '../../bundle/signed.ts';
import { covers, publisherOf, type TrustList } from '../../bundle/trust-list.ts';
import type { App } from '../../host/apps.ts';

/** A node's own word on agents whose home is elsewhere. Neither the gateway nor a publisher can widen it. */
export interface VisitorPolicy {
  /**
   * Names from the trust list, or key fingerprints. `*` stands for any run of characters. With no list, a device takes
   * whichever the gateway sends it, and the gateway sends itself none.
   */
  readonly publishers?: readonly string[];
  /** The most that a visitor is granted, whatever its manifest asks for. */
  readonly grants: readonly string[];
}

export const DEFAULT_VISITORS: VisitorPolicy = { grants: ['send:*', 'move', 'spawn', 'space', 'report'] };

/** An app as a visitor runs it: with only those grants that both it and the node name. */
export function asVisiting(app: App, node: string, trust: TrustList, policy: VisitorPolicy): App {
  const { name } = publisherOf(trust, app.publisher);
  const isWelcome = (pattern: string): boolean =>
    matchesPattern(pattern, name) || pattern === fingerprintOf(app.publisher);
  if (policy.publishers && !policy.publishers.some(isWelcome))
    throw new MidgeError('denied', `${node} takes no visitors that are published by ${name}.`);
  const within = (wanted: readonly string[], allowed: readonly string[]): string[] =>
    wanted.filter((grant) => allowed.some((wider) => covers(wider, grant)));
  const asked = app.manifest.grants.filter((grant) => grant !== 'ui');
  const grants = [...new Set([...within(asked, policy.grants), ...within(policy.grants, asked)])];
  return { ...app, manifest: { ...app.manifest, grants } };
}
