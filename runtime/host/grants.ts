import { matchesPattern, nameOf, nodeOf } from '../acl/address.ts';
import { MidgeError } from '../base/errors.ts';
import type { Manifest } from '../bundle/manifest.ts';
import type { TurnContext } from './turn-context.ts';

export function hasGrant({ grants }: Manifest, kind: string, target: string): boolean {
  return grants.some((grant) => grant.startsWith(kind) && matchesPattern(grant.slice(kind.length), target));
}

export function maySend({ agent, app, services }: TurnContext, receiver: string): boolean {
  if (receiver === agent.address || agent.writers?.has(receiver)) return true;
  const isLocal = nodeOf(receiver) === services.node;
  return app.manifest.grants.some((grant) => {
    if (!grant.startsWith('send:')) return false;
    const pattern = grant.slice('send:'.length);
    // `send:logger` and `send:pump-*` name agents on this node only.
    const namesNode = pattern === '*' || pattern.includes('@');
    return namesNode ? matchesPattern(pattern, receiver) : isLocal && matchesPattern(pattern, nameOf(receiver));
  });
}

/** @param grants any one of them will do */
export function checkGranted(context: TurnContext, action: string, ...grants: [string, ...string[]]): void {
  if (!grants.some((grant) => context.app.manifest.grants.includes(grant))) throw ungranted(context, action, grants[0]);
}

export function ungranted({ agent, services }: TurnContext, action: string, grant: string): MidgeError {
  // The grant may be in its manifest, and withheld here.
  const caveat = agent.isVisitor
    ? ` It is visiting, so ${services.node} must allow that with --visitor-grants too.`
    : '';
  return new MidgeError('denied', `${agent.name} may not ${action}. Add "${grant}" to its grants.${caveat}`);
}
