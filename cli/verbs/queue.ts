import type { QueuedMessage } from '../../gateway/core/devices/device-queue.ts';
import type { Priority } from '../../runtime/acl/message.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { withApiOptions } from '../options/api.ts';
import { printList, printOne } from '../terminal/output.ts';
import { defaultVerb, type Verb, verb } from './verb.ts';

const PAGE = 1000;

export const queue: Verb = (program) => {
  const parent = verb(program, 'queue', 'show or cancel the messages that wait for a device', 'midge queue pi-1');

  withApiOptions(defaultVerb(parent, 'list <device>', 'show all that waits for a device', 'midge queue pi-1')).action(
    async (device: string, options: ApiOptions) => {
      printList(await readQueue(new ApiClient(options), device), options, {
        header: ['PRIORITY', 'NUMBER', 'KIND', 'FROM', 'TO', 'SUBJECT', 'EXPIRES', 'STATUS'],
        row,
        ifNone: `No message is waiting for ${device}. \`midge ls ${device}\` shows any deployment that is.`,
      });
    },
  );

  withApiOptions(
    verb(
      parent,
      'cancel <device> <priority> <number>',
      'take back a message that has not been sent, and tell its sender',
      'midge queue cancel pi-1 normal 12',
    ),
  ).action(async (device: string, priority: Priority, number: string, options: ApiOptions) => {
    const fields = { name: device, priority, number };
    const cancelled = await new ApiClient(options).call('DELETE', 'devices/:name/queue/:priority/:number', fields);
    printOne(
      cancelled,
      options,
      () => `Cancelled ${cancelled.subject} for ${cancelled.to.join(', ')}. It has not run.`,
    );
  });
};

async function readQueue(api: ApiClient, device: string): Promise<QueuedMessage[]> {
  const all: QueuedMessage[] = [];
  for (;;) {
    const { messages } = await api.get('devices/:name/queue', { name: device, offset: all.length, limit: PAGE });
    all.push(...messages);
    if (messages.length < PAGE) return all;
  }
}

const row = ({ priority, number, kind, from, to, subject, agent, expiresAt, mayHaveGone }: QueuedMessage): string[] => [
  priority,
  String(number),
  kind,
  from ?? '-',
  to.join(', '),
  agent ? `${subject} ${agent}` : subject,
  expiresAt ?? 'never',
  mayHaveGone ? 'sent, not confirmed' : 'not sent',
];
