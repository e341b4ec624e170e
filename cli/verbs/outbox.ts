import { MidgeError } from '../../runtime/base/errors.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { withApiOptions } from '../options/api.ts';
import { printList } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const outbox: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'outbox [id]',
      "show what became of a node's latest messages",
      'midge outbox',
      'midge outbox --data ~/.midge/devices/palm-1',
    ),
    'gateway or device',
  ).action(async (id: string | undefined, options: ApiOptions) => {
    const deliveries = (await new ApiClient(options).get('outbox')).filter(
      (delivery) => (id ?? delivery.id) === delivery.id,
    );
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
