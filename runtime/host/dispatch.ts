import { nodeOf } from '../acl/address.ts';
import type { Message } from '../acl/message.ts';
import { type Failure, isAsking, isComplaint } from '../acl/replies.ts';
import { MidgeError, quote, suggest } from '../base/errors.ts';
import { isObject, type ValueObject } from '../encoding/value.ts';
import type { Problem } from '../sdk/abi.ts';
import type { Agent, InternalEvent, Task, Wait } from './agent.ts';
import type { Ids } from './ids.ts';
import type { MailEntry } from './mailbox.ts';
import { noticeIn } from './notices.ts';
import type { Services } from './services.ts';
import { type Timers, timerHandlerOf } from './timers.ts';
import { AgentTurn } from './turn.ts';
import type { TurnContext } from './turn-context.ts';

/*
 * Chooses the handler for a message or an internal event. A turn may be retried, so nothing here changes the agent.
 */

/** The wait that a message is the answer to, if any. */
export function waitFor(agent: Agent, ids: Ids, message: Message): Wait | undefined {
  if (!agent.waits || isAsking(message)) return undefined;
  const wait = agent.waits.get(ids.idOf(message.inReplyTo));
  return wait?.peer === message.sender ? wait : undefined;
}

/** Why a message must not be handled now, if its deadline says so. */
export function deadlineFailure(services: Pick<Services, 'node' | 'time'>, message: Message): Failure | undefined {
  const { replyBy, sender } = message;
  if (replyBy === undefined) return undefined;
  if (!services.time.canCheck(message) && nodeOf(sender) !== services.node) {
    return {
      code: 'time-unknown',
      message: `${services.node} has not learnt the time, so it cannot check the deadline. Send it with none (--expires never).`,
    };
  }
  return services.time.deadlineNow() > Date.parse(replyBy) ? expired(message) : undefined;
}

export const expired = ({ replyBy }: Message): Failure => ({
  code: 'expired',
  message: `the message was not handled by its deadline, ${replyBy}.`,
});

/** @returns nothing if the message has expired, or no handler takes it */
export function turnForMail(context: TurnContext, entry: MailEntry, previous?: AgentTurn): AgentTurn | undefined {
  const { message } = entry;
  if (deadlineFailure(context.services, message)) return undefined;
  // `agree` only says that the real answer is on its way.
  const wait = message.performative === 'agree' ? undefined : waitFor(context.agent, context.ids, message);
  if (wait && !previous?.hasResumed(wait)) {
    const result = wait.isWhole ? message : message.content;
    return new AgentTurn(context, ['resume', wait.id, result, problemIn(message)], wait.task, entry, previous);
  }

  const notice = noticeIn(message);
  if (notice) {
    const hasHook = context.app.program.outline.hook.includes(notice.hook);
    return hasHook ? turnForHook(context, notice.hook, notice.input, previous, entry) : undefined;
  }
  const action = actionOf(message);
  const input = hookInputIn(context, action, message);
  if (input instanceof MidgeError) return undefined;
  if (input) {
    const task: Task = { id: context.ids.next(), question: message, isAction: true };
    return new AgentTurn(context, ['hook', task.id, action as string, input], task, entry, previous);
  }

  const { outline } = context.app.program;
  const isAction = action !== undefined && outline.action.includes(action);
  if (!isAction && !outline.on.includes(message.performative)) return undefined;
  const complaint = isComplaint(message) ? message : undefined;
  const question = complaint || message.performative === 'inform' ? undefined : message;
  const task: Task = { id: context.ids.next(), question, isAction, complaint };
  const event = isAction
    ? (['action', task.id, action, message] as const)
    : (['on', task.id, message.performative, message] as const);
  return new AgentTurn(context, event, task, entry, previous);
}

export function turnForEvent(context: TurnContext, event: InternalEvent, timers: Timers): AgentTurn {
  if (event.kind === 'forget') return new AgentTurn(context, ['forget', event.waits], undefined, event);
  if (event.kind === 'link') return turnForHook(context, 'link', { up: event.up }, undefined, event);
  if (event.kind === 'wake')
    return new AgentTurn(context, ['resume', event.wait.id, event.result, event.problem], event.wait.task, event);
  const task = taskWithoutSender(context);
  if (event.kind === 'handler')
    return new AgentTurn(context, [event.group, task.id, event.name, event.input], task, event);
  const { name } = event.timer;
  const tick = { name, late: timers.lateness(event.timer) };
  return new AgentTurn(context, ['timers', task.id, timerHandlerOf(name), tick], task, event);
}

export function turnForHook(
  context: TurnContext,
  hook: string,
  input: object,
  previous: AgentTurn | undefined,
  cause?: InternalEvent | MailEntry,
): AgentTurn {
  const task = taskWithoutSender(context);
  return new AgentTurn(context, ['hook', task.id, hook, input], task, cause, previous);
}

/** The text of the `not-understood` for a message that no handler takes. */
export function explainUnhandled(context: TurnContext, message: Message): string {
  const { agent, app } = context;
  const action = actionOf(message);
  const input = hookInputIn(context, action, message);
  if (input instanceof MidgeError) return input.message;
  const actions = app.program.outline.action;
  if (action !== undefined) return `${agent.name} has no action ${quote(action)}. ${suggest(action, actions)}`;
  if (message.performative === 'request' && actions.length > 0)
    return 'the content of a request must be { action, args }.';
  return `${agent.name} does not handle ${message.performative}.`;
}

const taskWithoutSender = ({ ids }: TurnContext): Task => ({ id: ids.next(), question: undefined, isAction: false });

function actionOf({ performative, content }: Message): string | undefined {
  return performative === 'request' && isObject(content) && typeof content.action === 'string'
    ? content.action
    : undefined;
}

/** For an action that a feature reads. That happens just before the turn, since the app may be swapped while mail waits. */
function hookInputIn(
  { app, extensions }: TurnContext,
  action: string | undefined,
  { content }: Message,
): object | MidgeError | undefined {
  if (action === undefined) return undefined;
  try {
    return extensions.actions.get(action)?.(app, (content as ValueObject).args);
  } catch (error) {
    if (error instanceof MidgeError) return error;
    throw error;
  }
}

function problemIn(message: Message): Problem | undefined {
  const { performative, sender, content } = message;
  if (!isComplaint(message) && performative !== 'refuse') return undefined;
  const details = isObject(content) ? content : { message: content };
  return {
    code: performative === 'failure' && typeof details.code === 'string' ? details.code : performative,
    message: typeof details.message === 'string' ? details.message : `${sender} answered with ${performative}.`,
  };
}
