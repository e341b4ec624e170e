import type { Message } from '../acl/message.ts';
import { isComplaint } from '../acl/replies.ts';
import { MidgeError, quote, refuse, suggest } from '../base/errors.ts';
import type { Value } from '../encoding/value.ts';
import type { Arguments } from '../engine/instance.ts';
import { Cost } from '../engine/meter.ts';
import type { IoUse } from '../features/io/drivers.ts';
import { type MigrationRequest, neighboursQuestion, wishFrom } from '../features/mobility/requests.ts';
import { isReport } from '../features/reports/wire-form.ts';
import type { SpaceCall } from '../features/space/calls.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import { parseDaily } from './daily.ts';
import { grantedNames, hasGrant, maySend, ungranted } from './grants.ts';
import { LOG_LEVELS } from './log-buffer.ts';
import { messageFrom, replyFrom, reportFrom, requestFrom } from './outgoing.ts';
import { LONGEST_DELAY, type Schedule, timerHandlerOf } from './timers.ts';
import type { AgentTurn } from './turn.ts';
import type { TurnContext } from './turn-context.ts';

/** `console` cuts a line at 2,000 characters, each of up to three bytes. */
const MAX_LOG_BYTES = 8192;
const MAX_SHORT_TEXT = 256;
const MAX_CALL_BYTES = 65_536;
const REQUEST_TIMEOUT = 30_000;

/** Checks what an agent asks of its host against its grants, and notes it down in the turn. */
export function answer(turn: AgentTurn, name: Syscall, args: Arguments): Answer {
  const { stage, effects } = turn;
  const short = (index: number): Value | undefined => args.read(index, `argument ${index + 1}`, MAX_SHORT_TEXT);
  switch (name) {
    case 'done':
      return turn.finishTask(short(0), args);
    case 'fail':
      return turn.failTask(short(0), args.readThrown(1));
    case 'send':
      return send(turn, messageFrom(stage, args), args);
    case 'reply':
      return send(turn, replyFrom(stage, short(1), args), args);
    case 'request':
      return [request(turn, short(0), args)];
    case 'report':
      return [report(turn, args)];
    case 'sleep':
      return [sleep(turn, delayFrom(short(0), 0))];
    case 'wake':
      return effects.add({ kind: 'wake', id: Number(short(0)) });
    case 'after':
      return setTimer(turn, short(0), { span: delayFrom(short(1), 0), repeats: false });
    case 'every':
      return setTimer(turn, short(0), { span: delayFrom(short(1), 1), repeats: true });
    case 'at':
      args.meter.charge(Cost.timeZone);
      return setTimer(turn, short(0), { span: 0, repeats: true, daily: parseDaily(short(1), short(2)) });
    case 'cancel':
      return setTimer(turn, short(0), undefined);
    case 'read':
      return [stage.services.drivers?.read(pointFor(stage, 'read', short(0)))];
    case 'write':
      return write(turn, pointFor(stage, 'write', short(0)), short(1));
    case 'call':
      return [call(turn, pointFor(stage, 'call', short(0)), args.read(1, 'the arguments', MAX_CALL_BYTES))];
    case 'names':
      return [namesFor(stage, short(0))];
    case 'unit':
      return [unitOf(stage, pointFor(stage, 'read', short(0)))];
    case 'moveTo':
    case 'clone':
    case 'spawn':
    case 'dispose':
      return [makeWish(turn, wishFrom(stage, name, args))];
    case 'neighbours':
      return [ask(turn, neighboursQuestion(stage, short(0)), REQUEST_TIMEOUT, false)];
    case 'space.put':
    case 'space.get':
    case 'space.take':
    case 'space.list':
    case 'space.watch':
    case 'space.unwatch':
      return [useSpace(turn, name, args)];
    case 'here':
      return [stage.services.node];
    case 'time':
      return [stage.services.time.isKnown];
    case 'log':
      return log(turn, short(0), args);
    default:
      return undefined;
  }
}

function checkMaySend({ stage, task, effects }: AgentTurn, message: Message): void {
  if (isReport(message)) throw new MidgeError('denied', 'only ctx.report can file a report.');
  for (const receiver of message.receivers) {
    if (receiver === task?.question?.sender || maySend(stage, receiver)) continue;
    if (effects.hasMade(receiver)) continue;
    throw ungranted(stage, `write to ${receiver}`, `send:${receiver}`);
  }
}

function send(turn: AgentTurn, message: Message, { meter }: Arguments): undefined {
  meter.charge(message.receivers.length * Cost.receiver);
  checkMaySend(turn, message);
  post(turn, message);
}

function post(turn: AgentTurn, message: Message): void {
  const handled = turn.task?.complaint;
  if (handled && isComplaint(message) && message.receivers.includes(handled.sender)) {
    const exchange = `a ${handled.performative} with a ${message.performative}`;
    turn.log('warn', () => `did not answer ${exchange}: that could go on for ever.`);
  } else turn.effects.send(message);
}

function request(turn: AgentTurn, to: Value | undefined, args: Arguments): number {
  const timeout = delayFrom(args.readProperty(2, 'timeout', MAX_SHORT_TEXT) ?? REQUEST_TIMEOUT, 0);
  const message = requestFrom(turn.stage, to, args, timeout);
  checkMaySend(turn, message);
  return ask(turn, message, timeout, args.readProperty(2, 'whole', MAX_SHORT_TEXT) === true);
}

/** @returns the wait for its answer */
function ask(turn: AgentTurn, question: Message, timeout: number, isWhole: boolean): number {
  const wait = turn.effects.newWait(turn.task, timeout, question.receivers[0], isWhole);
  question.replyWith = turn.stage.ids.threadOf(wait.id);
  post(turn, question);
  turn.effects.add({ kind: 'wait', wait });
  return wait.id;
}

function report({ stage, effects }: AgentTurn, args: Arguments): string | undefined {
  const message = reportFrom(stage, args);
  effects.send(message);
  return message.replyWith;
}

function sleep({ task, effects }: AgentTurn, milliseconds: number): number {
  const wait = effects.newWait(task, milliseconds);
  effects.add({ kind: 'wait', wait });
  return wait.id;
}

function setTimer({ stage, effects }: AgentTurn, name: Value | undefined, schedule: Schedule | undefined): undefined {
  if (typeof name !== 'string') refuse('a timer needs a name.');
  const handlers = stage.app.program.outline.timers;
  if (schedule && !handlers.includes(timerHandlerOf(name)))
    refuse(`"timers" has no handler for ${quote(name)}. ${suggest(name, handlers)}`);
  effects.setTimer(name, schedule);
}

function delayFrom(value: Value | undefined, least: number): number {
  if (typeof value === 'number' && value >= least && value <= LONGEST_DELAY) return Math.ceil(value);
  return refuse(`a delay must be a number of milliseconds from ${least} to a year, not ${quote(value)}.`);
}

function pointFor(stage: TurnContext, use: IoUse, name: Value | undefined): string {
  if (typeof name !== 'string' || !hasGrant(stage.app.manifest, `io:${use}:`, name))
    throw ungranted(stage, `${use} ${quote(name)}`, `io:${use}:${name}`);
  if (stage.services.drivers?.has(use, name)) return name;
  throw new MidgeError('io-error', `this node cannot ${use} ${quote(name)}.`);
}

function write({ stage, effects }: AgentTurn, name: string, value: Value | undefined): undefined {
  if (value === undefined) refuse(`the value for ${quote(name)} is undefined.`);
  stage.services.drivers?.check(name, value);
  effects.add({ kind: 'write', name, value });
}

function call({ task, effects }: AgentTurn, name: string, args: Value | undefined): number {
  const wait = effects.newWait(task, Number.POSITIVE_INFINITY);
  effects.add({ kind: 'call', wait, name, args });
  return wait.id;
}

function namesFor({ services, app }: TurnContext, use: Value | undefined): string[] {
  if (use === 'read' || use === 'write' || use === 'call') return grantedNames(services, app.manifest, use);
  return refuse(`ctx.io.names takes "read", "write" or "call", not ${quote(use)}.`);
}

const unitOf = ({ services }: TurnContext, name: string): string | undefined =>
  services.drivers?.describe().find((point) => point.name === name)?.unit;

/** @returns the address of the copy, if it is for one */
function makeWish(turn: AgentTurn, wish: MigrationRequest): string | undefined {
  if (turn.isHook('stop') || turn.isHook('dispose'))
    throw new MidgeError('conflict', 'an agent that is stopping cannot move, end or be copied.');
  if (!('address' in wish) && turn.effects.isLeaving)
    throw new MidgeError('conflict', 'this turn has called moveTo or dispose already.');
  turn.effects.add({ kind: 'wish', wish });
  turn.isLast = true;
  return 'address' in wish ? wish.address : undefined;
}

function useSpace(turn: AgentTurn, name: SpaceCall, args: Arguments): Value | undefined {
  // In a swap, the next version's `start` is rehearsed before this is entered, and would not see its changes.
  if (turn.isHook('stop') && (name === 'space.put' || name === 'space.take'))
    throw new MidgeError('conflict', 'a stop hook may only read the space.');
  return turn.effects.space.answer(name, args);
}

function log(turn: AgentTurn, level: Value | undefined, args: Arguments): undefined {
  const known = LOG_LEVELS.find((candidate) => candidate === level) ?? 'info';
  turn.log(known, () => args.readText(1, MAX_LOG_BYTES));
}
