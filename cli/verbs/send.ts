import { Option } from 'commander';
import type { Result } from '../../gateway/client/calls.ts';
import { PRIORITIES, type Priority } from '../../runtime/acl/message.ts';
import { compareNames } from '../../runtime/base/compare-names.ts';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import { parseDuration } from '../../runtime/base/units.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { Receipt } from '../../runtime/node/commands/ask.ts';
import { COMMAND_LIFETIME, failureIn } from '../../runtime/node/commands/outcome.ts';
import type { ApiOptions } from '../api/client.ts';
import { PENDING, timeoutOption } from '../api/outcome.ts';
import { splitAddress } from '../options/agent-address.ts';
import { moreTargets, parsedBy, parseValue, TARGETS } from '../options/common.ts';
import { print, printJson, printTable, remark } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

interface Options extends ApiOptions {
  readonly to?: string;
  readonly idempotencyKey?: string;
  readonly performative?: string;
  readonly priority?: Priority;
  readonly expires: number | 'never';
  readonly timeout: number;
  readonly wait: boolean;
}

const parseExpiry = (text: string): number | 'never' => (text === 'never' ? text : parseDuration(text));

export const send: Verb = (program) =>
  program
    .verb(
      'send <agent> [action] [json]',
      "call an agent's action, and print its result",
      `midge send thermostat@pi-1 setTarget '{"celsius":22}'`,
      `midge send thermostat@site=north setTarget '{"celsius":18}'`,
      'midge send thermostat@pi-1 --performative query-ref',
      `midge send sitrep file '{"kind":"flood","place":"Mill Road"}' --data ~/.midge/devices/palm-1`,
    )
    .option('--to <devices>', `the agent of that name on each of these: ${TARGETS}`, moreTargets)
    .option('--performative <name>', 'send this in place of a request; the one argument is then its content, as JSON')
    .addOption(new Option('--priority <name>', 'which lane it travels in').choices(PRIORITIES))
    .addOption(
      new Option('--expires <time>', 'it does not run after this; or "never"')
        .argParser(parsedBy(parseExpiry))
        .default(COMMAND_LIFETIME, '30s'),
    )
    .option('--idempotency-key <key>', 'given again within a day, it does not run twice, and prints the first answer')
    .addOption(timeoutOption('35s'))
    .option('--no-wait', 'return once it is stored; the answer goes to `midge inbox`')
    .apiOptions('gateway or device')
    .apiAction(
      async (api, receiver: string, first: string | undefined, second: string | undefined, options: Options) => {
        const { performative = 'request', priority, expires, idempotencyKey } = options;
        const message = { performative, content: contentOf(first, second, options.performative), priority };
        const isWaiting = options.wait && performative !== 'inform';
        const wait = isWaiting ? options.timeout : 0;
        const fields = { message, wait, expires: expires === 'never' ? undefined : expires };
        const [agent, to] = splitAddress(receiver, options.to);
        if (to !== undefined && (options.to !== undefined || /^all$|[=,]/.test(to))) {
          const receipts = await api.call('POST', 'broadcasts', { ...fields, agent, to }, { idempotencyKey });
          return reportEach(receipts, isWaiting, options.json);
        }
        const addressed = { ...fields, message: { ...message, receivers: [receiver] } };
        const receipt = await api.call('POST', 'messages', addressed, { idempotencyKey });
        if (options.json) printJson(receipt);
        const failure = failureIn(receipt);
        if (failure?.code === 'not-found' && to === undefined)
          throw new MidgeError(failure.code, `${failure.message} For one on a device, write ${agent}@DEVICE.`);
        if (failure) throw failure;
        report(receipt, isWaiting, options.json);
      },
    );

function contentOf(first?: string, second?: string, performative?: string): Value | undefined {
  const parse = (text: string | undefined): Value | undefined =>
    text === undefined
      ? text
      : parseValue(text.slice(0, 60) + (isWellFormed(text) ? '' : ' (put JSON in single quotes)'), text);
  if (performative === undefined && first !== undefined) return { action: first, args: parse(second) };
  if (performative !== undefined && second === undefined) return parse(first);
  refuse('give an action and its arguments, or --performative and a content.');
}

function isWellFormed(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function reportEach(receipts: Result<'POST', 'broadcasts'>, wasWaiting: boolean, isJson: boolean | undefined): void {
  if (receipts.some(failureIn)) process.exitCode = 1;
  else if (wasWaiting && receipts.some(({ reply }) => !reply)) process.exitCode = PENDING;
  const row = (receipt: (typeof receipts)[number]): string[] => {
    const { device, id, status, reply } = receipt;
    const failure = failureIn(receipt);
    if (failure) return [device, status === 'delivered' ? 'failed' : status, failure.message];
    return reply ? [device, 'done', JSON.stringify(reply.content) ?? ''] : [device, status, `message ${id}`];
  };
  const byDevice = receipts.toSorted((a, b) => compareNames(a.device, b.device));
  if (isJson) printJson(receipts);
  else printTable(['DEVICE', 'STATUS', 'RESULT'], byDevice.map(row));
}

function report(receipt: Receipt, wasWaiting: boolean, isJson: boolean | undefined): void {
  const { id, status, reply } = receipt;
  if (!reply && wasWaiting) process.exitCode = PENDING;
  if (isJson) return;
  const advice = `Message ${id} is ${status}. Follow it with \`midge outbox\`; any answer will be in \`midge inbox\`.`;
  if (reply) print(reply.content === undefined ? 'Done.' : JSON.stringify(reply.content));
  else if (wasWaiting) remark(advice);
  else print(advice);
}
