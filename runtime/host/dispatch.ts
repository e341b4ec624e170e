import { nodeOf } from '../acl/address.ts';
import type { Message } from '../acl/message.ts';
import { type Failure, isAsking, isComplaint } from '../acl/replies.ts';
import { quote, suggest } from '../base/errors.ts';
import { isObject, type ValueObject } from '../encoding/value.ts';
import { type Attempt, attempt } from '../features/forms/attempt.ts';
import { checkSubmission, SUBMIT } from '../features/forms/values.ts';
import { inputHandlerOf } from '../features/io/input-events.ts';
import type { Problem } from '../sdk/abi.ts';
import type { Submission } from '../sdk/forms.ts';
import type { Agent, InternalEvent, Task, Wait } from './agent.ts';
import { formsOf } from './forms.ts';
import type { Ids } from './ids.ts';
import type { Letter } from './mailbox.ts';
import { noticeIn } from './notices.ts';
import type { Services } from './services.ts';
import { type Timers, timerHandlerOf } from './timers.ts';
import { AgentTurn } from './turn.ts';
import type { TurnContext } from './turn-context.ts';

/*
 * Which of an agent's handlers a letter or a chore goes to. A turn may be tried more than once, so this changes nothing.
 */

/** The wait that a message is the answer to, if any. */
export function waitFor(agent: Agent, ids: Ids, message: Message): Wait | undefined {
  if (!agent.waits || isAsking(message)) return undefined;
  const wait = agent.waits.get(ids.idOf(message.inReplyTo));
  return wait?.peer === message.sender ? wait : undefined;
}

/** Why a message must not be handled now, if its deadline says so. */
export function lapseOf(services: Pick<Services, 'node' | 'time'>, message: Message): Failure | undefined {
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

/** @returns nothing if the letter is to be dealt with without a turn */
export function turnForLetter(
  stage: TurnContext,
  letter: Letter,
  previous: AgentTurn | undefined,
): AgentTurn | undefined {
  const { message } = letter;
  if (lapseOf(stage.services, message)) return undefined;
  // `agree` only says that the real answer is on its way.
  const wait = message.performative === 'agree' ? undefined : waitFor(stage.agent, stage.ids, message);
  if (wait && !previous?.hasResumed(wait))
    return new AgentTurn(
      stage,
      ['resume', wait.id, wait.isWhole ? message : message.content, problemIn(message)],
      wait.task,
      letter,
      previous,
    );

  const notice = noticeIn(message);
  if (notice) {
    const hasHook = stage.app.program.outline.hook.includes(notice.hook);
    return hasHook ? turnForHook(stage, notice.hook, notice.input, previous, letter) : undefined;
  }
  const submission = submissionIn(stage, message);
  if (submission) {
    const task: Task = { id: stage.ids.next(), question: message, isAction: true };
    return (
      submission.value && new AgentTurn(stage, ['hook', task.id, SUBMIT, submission.value], task, letter, previous)
    );
  }

  const { outline } = stage.app.program;
  const action = actionOf(message);
  const isAction = action !== undefined && outline.action.includes(action);
  if (!isAction && !outline.on.includes(message.performative)) return undefined;
  const complaint = isComplaint(message) ? message : undefined;
  const question = complaint || message.performative === 'inform' ? undefined : message;
  const task: Task = { id: stage.ids.next(), question, isAction, complaint };
  const event = isAction
    ? (['action', task.id, action, message] as const)
    : (['on', task.id, message.performative, message] as const);
  return new AgentTurn(stage, event, task, letter, previous);
}

export function turnForEvent(stage: TurnContext, chore: InternalEvent, timers: Timers): AgentTurn {
  if (chore.kind === 'forget') return new AgentTurn(stage, ['forget', chore.waits], undefined, chore, undefined);
  if (chore.kind === 'link') return turnForHook(stage, 'link', { up: chore.up }, undefined, chore);
  if (chore.kind === 'wake') {
    return new AgentTurn(
      stage,
      ['resume', chore.wait.id, chore.result, chore.problem],
      chore.wait.task,
      chore,
      undefined,
    );
  }
  const task = unasked(stage);
  if (chore.kind === 'input') {
    const handler = inputHandlerOf(stage.app, chore.reading.name) as string;
    return new AgentTurn(stage, ['inputs', task.id, handler, chore.reading], task, chore, undefined);
  }
  const { name } = chore.timer;
  const tick = { name, late: timers.lateness(chore.timer) };
  return new AgentTurn(stage, ['timers', task.id, timerHandlerOf(name), tick], task, chore, undefined);
}

export function turnForHook(
  stage: TurnContext,
  hook: string,
  input: object,
  previous: AgentTurn | undefined,
  cause?: InternalEvent | Letter,
): AgentTurn {
  const task = unasked(stage);
  return new AgentTurn(stage, ['hook', task.id, hook, input], task, cause, previous);
}

/** What to tell a sender that no handler is there for. */
export function explainUnhandled(stage: TurnContext, message: Message): string {
  const { agent, app } = stage;
  const misfit = submissionIn(stage, message)?.problem;
  if (misfit) return misfit;
  const action = actionOf(message);
  const actions = app.program.outline.action;
  if (action !== undefined) return `${agent.name} has no action ${quote(action)}. ${suggest(action, actions)}`;
  if (message.performative === 'request' && actions.length > 0)
    return 'the content of a request must be { action, args }.';
  return `${agent.name} does not handle ${message.performative}.`;
}

const unasked = ({ ids }: TurnContext): Task => ({ id: ids.next(), question: undefined, isAction: false });

function actionOf({ performative, content }: Message): string | undefined {
  return performative === 'request' && isObject(content) && typeof content.action === 'string'
    ? content.action
    : undefined;
}

/** Checked just before its turn, since the form may have been swapped while the message waited. */
function submissionIn({ app }: TurnContext, message: Message): Attempt<Submission> | undefined {
  const forms = formsOf(app);
  if (!forms || actionOf(message) !== SUBMIT) return undefined;
  return attempt(() => checkSubmission(forms, (message.content as ValueObject).args));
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
