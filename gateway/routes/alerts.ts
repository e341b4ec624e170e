import * as v from 'valibot';
import { count, type Route, route } from '../../runtime/node/api.ts';
import type { FieldOffice } from '../reports/field-office.ts';
import { patience } from './fields.ts';

export function alertRoutes({ node, alerts }: FieldOffice): Route[] {
  const { journal } = node.services;
  return [
    /** Lists the alerts that nobody has acknowledged. */
    route(
      'GET',
      '/v1/alerts',
      'read',
      { after: v.optional(count(), 0), wait: patience },
      async ({ after, wait }, { caller, signal }) => {
        await alerts.bell.until(() => alerts.list(caller, after).length > 0, wait, signal);
        return journal.settled(alerts.list(caller, after));
      },
    ),

    /** Acknowledges an alert, which removes it. */
    route('POST', '/v1/alerts/:number/acknowledge', 'send', { number: count() }, ({ number }, { caller, record }) => {
      record('acknowledge', `alert ${number}`);
      return alerts.acknowledge(number, caller);
    }),
  ];
}
