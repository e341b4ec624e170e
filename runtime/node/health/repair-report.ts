import { MANAGER } from '../../acl/address.ts';
import type { Services } from '../../host/services.ts';
import { describeLosses } from '../../store/damage.ts';
import { raiseAlert } from './alert.ts';

const LONGEST_ALERT = 1000;

/** Raises an alert if the store had to be repaired when it was opened. */
export function reportRepair(services: Services): void {
  const { node, journal, log } = services;
  const { losses } = journal;
  if (!losses) return;
  const outcome = losses.length > 0 ? `Lost: ${describeLosses(losses)}.` : 'Nothing was lost.';
  const text = `the stored data of ${node} was damaged, so its disk may be failing. ${outcome}`.slice(0, LONGEST_ALERT);
  log.add(MANAGER, 'error', text);
  raiseAlert(services, text, losses.length > 0 ? 'critical' : 'high');
  journal.forgetLosses();
}
