import { addressOn, isAddress } from '../acl/address.ts';
import { checkMessage, type Message, type Performative } from '../acl/message.ts';
import { isComplaint, type Question, replyTo } from '../acl/replies.ts';
import { quote, refuse, suggest } from '../base/errors.ts';
import { isObject, type Value } from '../encoding/value.ts';
import type { Arguments } from '../engine/arguments.ts';
import { Cost } from '../engine/meter.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import { parseDaily } from './daily.ts';
import { maySend, ungranted } from './grants.ts';
import { LOG_LEVELS } from './log-buffer.ts';
import { LONGEST_DELAY, type Schedule, timerHandlerOf } from './timers.ts';
import type { AgentTurn } from './turn.ts';
import type { TurnContext } from './turn-context.ts';

/** `console` cuts a line at 2,000 characters, each of up to three bytes. */
const MAX_LOG_BYTES = 8192;
const MAX_SHORT_TEXT = 256;
export const REQUEST_TIMEOUT = 30_000;
const QUESTION_FIELDS = ['sender', 'replyTo', 'replyWith', 'conversationId', 'protocol', 'ontology', 'priority'];
const REQUEST_FIELDS = ['performative', 'priority', 'protocol', 'conversationId', 'inReplyTo', 'language', 'ontology'];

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
      return send(turn, addressed(context, args.read(0, 'message', context.services.profile.message, 1)), args);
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

function replyFrom({ agent, services }: TurnContext, performative: Value | undefined, args: Arguments): Message {
  const limit = services.profile.message;
  const question: Record<string, Value | undefined> = {};
  for (const field of QUESTION_FIELDS) question[field] = args.readProperty(0, field, limit);
  if (!isAddress(question.sender)) refuse('ctx.reply needs the message to answer first.');
  const content = args.read(2, 'content', limit);
  return checkMessage(replyTo(question as Question, agent.address, performative as Performative, content));
}

function requestFrom(context: TurnContext, to: Value | undefined, args: Arguments, timeout: number): Message {
  const { time, profile } = context.services;
  const message = addressed(context, { performative: 'request', receivers: [to ?? null] });
  const content = args.read(1, 'content', profile.message);
  if (content !== undefined) message.content = content;
  for (const field of REQUEST_FIELDS) {
    const value = args.readProperty(2, field, profile.message);
    if (value !== undefined) checkMessage(Object.assign(message, { [field]: value }));
  }
  // Once the asker has given up, the request must not run.
  time.setDeadline(message, timeout);
  return message;
}

/** A well-formed message from the agent itself, with whole addresses for receivers. */
function addressed({ agent, services }: TurnContext, fields: Value | undefined): Message {
  if (!isObject(fields)) return checkMessage(fields);
  const resolve = (name: Value): Value => (typeof name === 'string' ? addressOn(services.node, name) : name);
  const receivers = Array.isArray(fields.receivers) ? fields.receivers.map(resolve) : fields.receivers;
  return checkMessage({ ...fields, receivers, sender: agent.address });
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
