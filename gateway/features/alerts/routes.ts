import { count, route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { FOLLOW_FIELDS, PAGE_FIELDS } from '../../core/api/fields.ts';
import type { Alerts } from './alerts.ts';

export function alertRoutes(node: Node, alerts: Alerts) {
  const { journal } = node.services;
  return [
    /** Lists the alerts that nobody has acknowledged. */
    route('GET', '/v1/alerts', 'read', FOLLOW_FIELDS, async ({ after, wait }, { caller, signal }) => {
      await alerts.updated.until(() => alerts.list(caller, after).length > 0, wait, signal);
      return journal.settled(alerts.list(caller, after));
    }),

    /** Gives a page of the alerts that have been acknowledged, the latest first. */
    route('GET', '/v1/alerts/acknowledged', 'read', PAGE_FIELDS, ({ after, limit }, { caller }) =>
      journal.settled(alerts.acknowledged.page(caller, limit, after)),
    ),

    /** Acknowledges an alert, which takes it off the list of open ones. */
    route('POST', '/v1/alerts/:number/acknowledge', 'send', { number: count() }, ({ number }, { caller, record }) => {
      record('acknowledge', `alert ${number}`);
      return alerts.acknowledge(number, caller);
    }),

    /** Undoes an acknowledgement: the alert is open again, under the number `reopenedAs`. */
    route('POST', '/v1/alerts/:number/reopen', 'send', { number: count() }, ({ number }, { caller, record }) => {
      record('reopen', `alert ${number}`);
      return alerts.reopen(number, caller);
    }),
  ];
}
