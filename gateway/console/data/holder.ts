import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Action } from '../../../runtime/node/caller.ts';
import type { Holder } from '../../routes/sign-ins.ts';

export const HolderContext = createContext<Holder>({ name: '', actions: [], labels: {} });

export const useHolder = (): Holder => useContext(HolderContext);

/** The gateway decides. This only keeps from the page what it would refuse. */
export function useMay(action: Action): boolean {
  return useHolder().actions.some((allowed) => allowed === action || allowed === 'admin');
}
