import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { type Action, isLimited } from '../../../runtime/node/api/caller.ts';
import type { Result } from '../../client/calls.ts';

/** The signed-in token's name, and what it allows. */
type Identity = Result<'GET', 'console/session'>;

export const IdentityContext = createContext<Identity>({ name: '', actions: [], labels: {} });

export const useIdentity = (): Identity => useContext(IdentityContext);

/**
 * Only for hiding controls that the gateway would refuse. The gateway enforces access itself.
 * @param scope `fleet` for an act that a token limited to a label may not do at all
 */
export function useMay(action: Action, scope: 'own devices' | 'fleet' = 'own devices'): boolean {
  const identity = useIdentity();
  if (scope === 'fleet' && isLimited(identity)) return false;
  return identity.actions.some((allowed) => allowed === action || allowed === 'admin');
}
