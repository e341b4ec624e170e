import type { ErrorCode } from '../base/errors.ts';
import type { Value } from '../encoding/value.ts';
import type { Message, Performative } from './message.ts';

/** The part of a message that it takes to answer it. */
export type Question = Pick<
  Message,
  'sender' | 'replyTo' | 'replyWith' | 'conversationId' | 'protocol' | 'ontology' | 'priority'
>;

/** The content of a `failure`. */
export type Failure = { readonly code: ErrorCode; readonly message: string };

const ASKING: ReadonlySet<Performative> = new Set([
  'cfp',
  'query-if',
  'query-ref',
  'request',
  'request-when',
  'request-whenever',
  'subscribe',
]);

/** Whether a message opens a conversation and expects an answer. */
export const isAsking = ({ performative }: Message): boolean => ASKING.has(performative);

/** A complaint is never answered automatically, or two parties could exchange them for ever. */
export const isComplaint = ({ performative }: Pick<Message, 'performative'>): boolean =>
  performative === 'failure' || performative === 'not-understood';

export function replyTo(question: Question, sender: string, performative: Performative, content?: Value): Message {
  const reply: Message = { performative, sender, receivers: question.replyTo ?? [question.sender] };
  if (content !== undefined) reply.content = content;
  if (question.conversationId !== undefined) reply.conversationId = question.conversationId;
  if (question.replyWith !== undefined) reply.inReplyTo = question.replyWith;
  if (question.protocol !== undefined) reply.protocol = question.protocol;
  if (question.ontology !== undefined) reply.ontology = question.ontology;
  if (question.priority !== undefined) reply.priority = question.priority;
  return reply;
}

export function failureReply(question: Question, sender: string, { code, message }: Failure): Message {
  return replyTo(question, sender, 'failure', { code, message });
}

/** Tells a sender that its message never got to `receiver`. It ignores `replyTo`, which strangers could abuse. */
export function bounce(message: Message, receiver: string, failure: Failure): Message {
  const delivery = failure.code === 'expired' ? 'expired' : 'refused';
  return { ...failureReply(message, receiver, failure), receivers: [message.sender], params: { delivery } };
}
