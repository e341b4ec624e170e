import type { Message } from '../acl/message.ts';
import { isComplaint } from '../acl/replies.ts';
import { quote, refuse, suggest } from '../base/errors.ts';
import type { Value } from '../encoding/value.ts';
import type { Arguments } from '../engine/arguments.ts';
import { Cost } from '../engine/meter.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import { parseDaily } from './daily.ts';
import { maySend, ungranted } from './grants.ts';
import { LOG_LEVELS } from './log-buffer.ts';
import { messageFrom, replyFrom, requestFrom } from './outgoing.ts';
import { LONGEST_DELAY, type Schedule, timerHandlerOf } from './timers.ts';
import type { AgentTurn } from './turn.ts';

/** `console` cuts a line at 2,000 characters, each of up to three bytes. */
const MAX_LOG_BYTES = 8192;
const MAX_SHORT_TEXT = 256;
export const REQUEST_TIMEOUT = 30_000;

/** Reads an argument that is a name or a number. */
export const readShort = (args: Arguments, index: number): Value | undefined =>
  args.read(index, `argument ${index + 1}`, MAX_SHORT_TEXT);

/** Checks a `ctx` call against the agent's grants and records it in the turn. Features answer the calls not listed here. */
export function answer(turn: AgentTurn, name: Syscall, args: Arguments): Answer {
  const { context, effects } = turn;
  switch (name) {
    case 'done':
      return turn.finishTask(readShort(args, 0), args);
    case 'fail':
      return turn.failTask(readShort(args, 0), args.readThrown(1));
    case 'send':
      return send(turn, messageFrom(context, args), args);
    case 'reply':
      return send(turn, replyFrom(context, readShort(args, 1), args), args);
    case 'request':
      return [request(turn, readShort(args, 0), args)];
    case 'sleep':
      return [sleep(turn, delayFrom(readShort(args, 0), 0))];
    case 'wake':
      return effects.add({ kind: 'wake', id: Number(readShort(args, 0)) });
    case 'after':
      return setTimer(turn, readShort(args, 0), { span: delayFrom(readShort(args, 1), 0), repeats: false });
    case 'every':
      return setTimer(turn, readShort(args, 0), { span: delayFrom(readShort(args, 1), 1), repeats: true });
    case 'at':
      args.meter.charge(Cost.timeZone);
      return setTimer(turn, readShort(args, 0), {
        span: 0,
        repeats: true,
        daily: parseDaily(readShort(args, 1), readShort(args, 2)),
      });
    case 'cancel':
      return setTimer(turn, readShort(args, 0), undefined);
    case 'here':
      return [context.services.node];
    case 'time':
      return [context.services.time.isKnown];
    case 'log':
      return log(turn, readShort(args, 0), args);
    default: {
      const result = context.extensions.calls.get(name)?.(turn, args);
      return result === undefined ? undefined : [result];
    }
  }
}

function checkMaySend({ context, task, allowedReceivers }: AgentTurn, message: Message): void {
  context.events.sending.emit(message);
  for (const receiver of message.receivers) {
    if (receiver === task?.question?.sender || maySend(context, receiver) || allowedReceivers?.has(receiver)) continue;
    throw ungranted(context, `write to ${receiver}`, `send:${receiver}`);
  }
}

function send(turn: AgentTurn, message: Message, { meter }: Arguments): undefined {
  meter.charge(message.receivers.length * Cost.receiver);
  checkMaySend(turn, message);
  enqueue(turn, message);
}

function enqueue(turn: AgentTurn, message: Message): void {
  const handled = turn.task?.complaint;
  if (handled && isComplaint(message) && message.receivers.includes(handled.sender)) {
    const exchange = `a ${handled.performative} with a ${message.performative}`;
    turn.log('warn', () => `did not answer ${exchange}: that could go on for ever.`);
  } else turn.effects.send(message);
}

function request(turn: AgentTurn, to: Value | undefined, args: Arguments): number {
  const timeout = delayFrom(args.readProperty(2, 'timeout', MAX_SHORT_TEXT) ?? REQUEST_TIMEOUT, 0);
  const message = requestFrom(turn.context, to, args, timeout);
  checkMaySend(turn, message);
  return ask(turn, message, timeout, args.readProperty(2, 'whole', MAX_SHORT_TEXT) === true);
}

/** Sends a question, with no check of grants. @returns the id of the wait for its answer */
export function ask(turn: AgentTurn, question: Message, timeout: number, isWhole: boolean): number {
  const wait = turn.effects.newWait(turn.task, timeout, question.receivers[0], isWhole);
  question.replyWith = turn.context.ids.threadOf(wait.id);
  enqueue(turn, question);
  turn.effects.add({ kind: 'wait', wait });
  return wait.id;
}

function sleep({ task, effects }: AgentTurn, milliseconds: number): number {
  const wait = effects.newWait(task, milliseconds);
  effects.add({ kind: 'wait', wait });
  return wait.id;
}

function setTimer({ context, effects }: AgentTurn, name: Value | undefined, schedule: Schedule | undefined): undefined {
  if (typeof name !== 'string') refuse('a timer needs a name.');
  const handlers = context.app.program.outline.timers;
  if (schedule && !handlers.includes(timerHandlerOf(name)))
    refuse(`"timers" has no handler for ${quote(name)}. ${suggest(name, handlers)}`);
  effects.setTimer(name, schedule);
}

function delayFrom(value: Value | undefined, least: number): number {
  if (typeof value === 'number' && value >= least && value <= LONGEST_DELAY) return Math.ceil(value);
  return refuse(`a delay must be a number of milliseconds from ${least} to a year, not ${quote(value)}.`);
}

function log(turn: AgentTurn, level: Value | undefined, args: Arguments): undefined {
  const known = LOG_LEVELS.find((candidate) => candidate === level) ?? 'info';
  turn.log(known, () => args.readText(1, MAX_LOG_BYTES));
}
