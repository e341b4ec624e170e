import { damaged, openDocument, signDocument } from './signed.ts';
import { ownerOf, publisherOf, type TrustList } from './trust-list.ts';

/** A publisher's permission to go back from one bundle to another. Both are named by their ids. */
export type RollbackOrder = {
  readonly app: string;
  readonly from: string;
  readonly to: string;
  /** It must be higher than in the last order that the same key signed for this app. */
  readonly counter: number;
};

export type SignedRollbackOrder = RollbackOrder & { readonly signer: Uint8Array };

export const signRollbackOrder = (order: RollbackOrder, secretKey: Uint8Array): Uint8Array =>
  signDocument('rollback order', order, secretKey);

export function verifyRollbackOrder(bytes: Uint8Array, trust: TrustList): SignedRollbackOrder {
  const { signer, fields } = openDocument('rollback order', bytes, (key) => publisherOf(trust, key));
  const { app, from, to, counter } = fields;
  if (typeof app !== 'string' || typeof from !== 'string' || typeof to !== 'string' || typeof counter !== 'number') {
    throw damaged('rollback order', 'it lacks a field.');
  }
  ownerOf(trust, signer, app);
  return { app, from, to, counter, signer };
}
