import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { type Action, isLimited } from '../../../runtime/node/caller.ts';
import type { Holder } from '../../core/routes/sign-ins.ts';

export const HolderContext = createContext<Holder>({ name: '', actions: [], labels: {} });

export const useHolder = (): Holder => useContext(HolderContext);

/**
 * The gateway decides. This only keeps from the page what it would refuse.
 * @param scope `fleet` for an act that a token limited to a label may not do at all
 */
export function useMay(action: Action, scope: 'own devices' | 'fleet' = 'own devices'): boolean {
  const holder = useHolder();
  if (scope === 'fleet' && isLimited(holder)) return false;
  return holder.actions.some((allowed) => allowed === action || allowed === 'admin');
}
