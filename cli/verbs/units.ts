import type { Unit } from '../../gateway/features/units/units.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import type { ApiOptions } from '../api/client.ts';
import { Follower, type FollowOptions } from '../api/follower.ts';
import { PENDING, timeoutOption } from '../api/outcome.ts';
import { duration, timeOr } from '../options/common.ts';
import { formatPosition } from '../reports/text.ts';
import { columns, printEach, printOne, remark } from '../terminal/output.ts';
import type { MidgeCommand, Verb } from './verb.ts';

interface SubscribeOptions extends ApiOptions {
  readonly every?: number;
  readonly onChange?: true;
  readonly until?: string;
  readonly timeout: number;
}

const EXAMPLE = 'status-monitor@collar-7';

export const units: Verb = (program) => {
  const examples = [`midge units subscribe ${EXAMPLE} --every 30s --until 2h`, 'midge units --follow'];
  const parent = program.verb('units', 'follow the position and status of people and animals', ...examples);
  const add = (name: string, summary: string, more = ''): MidgeCommand =>
    parent.verb(`${name} <name@device>`, summary, `midge units ${name} ${EXAMPLE}${more}`).apiOptions();

  parent
    .defaultVerb('list', "list each unit's latest status", 'midge units --follow')
    .apiOptions()
    .option('-f, --follow', 'go on printing updates')
    .apiAction(async (api, options: FollowOptions) => {
      const hasAny = await new Follower(options).each(async (query) => {
        const changed = await api.get('units', query);
        printEach(changed, options, describe);
        return changed.map(({ change }) => change);
      });
      if (!hasAny && !options.json) remark('There are no units. Add one with `midge units subscribe NAME@DEVICE`.');
    });

  add('subscribe', "subscribe to a unit's status, and print the first update", ' --every 30s --until 2h')
    .option('--every <time>', 'get an update at this interval (default: on change)', duration)
    .option('--on-change', 'with --every, get changes at once too')
    .option('--until <time>', 'end at this time, or after this long (default: when cancelled)', timeOr('from now'))
    .addOption(timeoutOption('30s'))
    .apiAction(async (api, address: string, options: SubscribeOptions) => {
      const { every, onChange, until, timeout: wait } = options;
      const terms = { address, every, onChange, until, wait };
      const unit = await api.call('POST', 'units/:address/subscription', terms);
      if (unit.subscription === 'refused')
        throw new MidgeError('denied', `${address} refused: ${columns(unit.problem)}`);
      printOne(unit, options, describe);
      if (unit.subscription !== 'pending') return;
      process.exitCode = PENDING;
      remark('No update yet. The subscription begins once the device has it.');
    });

  add('track', 'show where a unit has been').apiAction(async (api, address: string, options: ApiOptions) => {
    const { track, points } = await api.get('units/:address', { address });
    printEach(track, options, (point) => columns(point.at, formatPosition(point)));
    if (track.length === 0 && !options.json) remark(`${address} has given no position.`);
    if (points > track.length) remark(`The ${points - track.length} positions before those are no longer kept.`);
  });

  add('cancel', 'end a subscription; the last status and the track stay').apiResult(
    (api, address: string) => api.call('DELETE', 'units/:address/subscription', { address }),
    describe,
  );

  add('forget', 'end a subscription, and erase the status and the track').apiResult(
    (api, address: string) => api.call('DELETE', 'units/:address', { address }),
    (_, address) => `Forgot ${address}.`,
  );
};

function describe({ address, subscription, problem, heardAt, status, position, fixLostAt, isReachable }: Unit): string {
  const link = isReachable ? '' : 'offline';
  const fix = fixLostAt && `no fix since ${fixLostAt}, last at ${formatPosition(position)}`;
  return columns(address, subscription, link, problem, heardAt, fix, status === null ? '' : JSON.stringify(status));
}
