import { addressOf, MANAGER } from '../acl/address.ts';
import { pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import type { Services } from '../host/services.ts';
import { alert } from '../sdk/alert.ts';
import type { Outgoing } from '../sdk/types.ts';
import { DAMAGE, describeLosses, readLosses } from '../store/damage.ts';

const LONGEST_ALERT = 1000;

/**
 * Raises an alert if the store had to be repaired when it was opened.
 * @returns what it said
 */
export async function reportRepair({ node, journal, post, log }: Services): Promise<string | undefined> {
  const losses = await readLosses(journal);
  if (!losses) return undefined;
  const outcome = losses.length > 0 ? `Lost: ${describeLosses(losses)}.` : 'Nothing was lost.';
  const text = `the stored data of ${node} was damaged, so its disk may be failing. ${outcome}`.slice(0, LONGEST_ALERT);
  const send = (message: Outgoing): void =>
    post.send(pack({ ...message, sender: addressOf(MANAGER, node) } as Message));
  log.add(MANAGER, 'error', text);
  alert({ send }, text, losses.length > 0 ? 'critical' : 'high');
  journal.delete(DAMAGE);
  return text;
}
