import type { Received } from '../../runtime/node/operator/inbox.ts';
import { Follower, type FollowOptions } from '../api/follower.ts';
import { wholeNumber } from '../options/common.ts';
import { printEach, remark } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const inbox: Verb = (program) =>
  program
    .verb('inbox', 'show messages for the operators, such as answers that nobody waited for', 'midge inbox --follow')
    .option('--after <number>', 'start after this message', wholeNumber, 0)
    .option('-f, --follow', 'go on printing new ones')
    .apiOptions('gateway or device')
    .apiAction(async (api, options: FollowOptions & { after: number }) => {
      const follower = new Follower(options);
      for (let { after } = options; ; ) {
        const page = await follower.read((wait) => api.get('inbox', { after, limit: 1000, wait }));
        printEach(page, options, describe);
        if (page.length === 0 && !options.follow)
          return after === 0 && !options.json ? remark('The inbox is empty.') : undefined;
        after = page.at(-1)?.number ?? after;
      }
    });

function describe({ number, receivedAt, message }: Received): string {
  const { performative, sender, inReplyTo, content } = message;
  const thread = inReplyTo === undefined ? '' : ` to ${JSON.stringify(inReplyTo)}`;
  return `${number}  ${receivedAt}  ${sender}  ${performative}${thread}  ${JSON.stringify(content) ?? ''}`.trimEnd();
}
