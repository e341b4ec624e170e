import type { QueuedMessage } from '../../gateway/core/devices/device-queue.ts';
import type { Priority } from '../../runtime/acl/message.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { type Cell, printList } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

const PAGE = 1000;

export const queue: Verb = (program) => {
  const parent = program.verb('queue', 'show or cancel the messages that wait for a device', 'midge queue pi-1');

  parent
    .defaultVerb('list <device>', 'show all that waits for a device', 'midge queue pi-1')
    .apiAction(async (api, device: string, options: ApiOptions) => {
      printList(await readQueue(api, device), options, {
        header: ['PRIORITY', 'NUMBER', 'KIND', 'FROM', 'TO', 'SUBJECT', 'EXPIRES', 'STATUS'],
        row,
        ifNone: `No message is waiting for ${device}. \`midge ls ${device}\` shows any deployment that is.`,
      });
    });

  parent
    .verb(
      'cancel <device> <priority> <number>',
      'take back a message that has not been sent, and tell its sender',
      'midge queue cancel pi-1 normal 12',
    )
    .apiResult(
      (api, name: string, priority: Priority, number: string) =>
        api.call('DELETE', 'devices/:name/queue/:priority/:number', { name, priority, number }),
      ({ subject, to }) => `Cancelled ${subject} for ${to.join(', ')}. It has not run.`,
    );
};

async function readQueue(api: ApiClient, device: string): Promise<QueuedMessage[]> {
  const all: QueuedMessage[] = [];
  for (;;) {
    const { messages } = await api.get('devices/:name/queue', { name: device, offset: all.length, limit: PAGE });
    all.push(...messages);
    if (messages.length < PAGE) return all;
  }
}

const row = ({ priority, number, kind, from, to, subject, agent, expiresAt, mayHaveGone }: QueuedMessage): Cell[] => [
  priority,
  number,
  kind,
  from,
  to.join(', '),
  agent ? `${subject} ${agent}` : subject,
  expiresAt ?? 'never',
  mayHaveGone ? 'sent, not confirmed' : 'not sent',
];
