import { MidgeError } from '../../runtime/base/errors.ts';
import type { ApiOptions } from '../api/client.ts';
import { printList } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const outbox: Verb = (program) =>
  program
    .verb(
      'outbox [id]',
      "show what became of a node's latest messages",
      'midge outbox',
      'midge outbox --data ~/.midge/devices/palm-1',
    )
    .apiOptions('gateway or device')
    .apiAction(async (api, id: string | undefined, options: ApiOptions) => {
      const deliveries = (await api.get('outbox')).filter((delivery) => (id ?? delivery.id) === delivery.id);
      if (id !== undefined && deliveries.length === 0)
        throw new MidgeError('not-found', `no recent message has the id "${id}".`);
      printList(deliveries, options, {
        header: ['ID', 'SENT', 'FROM', 'TO', 'SUBJECT', 'STATUS'],
        row: ({ id, sentAt, from, to, subject, status, reason }) => [
          id,
          sentAt,
          from,
          to,
          subject,
          reason ? `${status}: ${reason}` : status,
        ],
        ifNone: 'Nothing has been sent to another node yet.',
      });
    });
