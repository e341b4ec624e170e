import type { Received } from '../../runtime/node/inbox.ts';
import { ApiClient, type ApiOptions, FOLLOW_WAIT, withApiOptions } from '../api-client.ts';
import { print, remark } from '../terminal.ts';
import { numberFrom, type Verb, verb } from '../verb.ts';

export const inbox: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'inbox',
      'show messages for the operators, such as answers that nobody waited for',
      'midge inbox --follow',
    )
      .option('--after <number>', 'start after this message', numberFrom(0, Number.MAX_SAFE_INTEGER), 0)
      .option('-f, --follow', 'go on printing new ones'),
    'gateway or device',
  ).action(async (options: ApiOptions & { after: number; follow?: true }) => {
    const api = new ApiClient(options);
    for (let { after } = options; ; ) {
      const page: Received[] = await api.get('inbox', { after, limit: 1000, wait: options.follow && FOLLOW_WAIT });
      if (page.length > 0)
        print(page.map((received) => (options.json ? JSON.stringify(received) : describe(received))).join('\n'));
      else if (!options.follow) return after === 0 && !options.json ? remark('The inbox is empty.') : undefined;
      after = page.at(-1)?.number ?? after;
    }
  });

function describe({ number, receivedAt, message }: Received): string {
  const { performative, sender, inReplyTo, content } = message;
  const thread = inReplyTo === undefined ? '' : ` to ${JSON.stringify(inReplyTo)}`;
  return `${number}  ${receivedAt}  ${sender}  ${performative}${thread}  ${JSON.stringify(content) ?? ''}`.trimEnd();
}
