import { addressOn, isAddress } from '../acl/address.ts';
import { checkMessage, type Message, type Performative } from '../acl/message.ts';
import { type Question, replyTo } from '../acl/replies.ts';
import { MidgeError } from '../base/errors.ts';
import { isObject, type Value } from '../encoding/value.ts';
import type { Arguments } from '../engine/arguments.ts';
import type { TurnContext } from './turn-context.ts';

/*
 * Reads the arguments of `ctx.send`, `reply` and `request` as well-formed messages from the agent itself.
 */

const QUESTION_FIELDS = [
  'sender',
  'replyTo',
  'replyWith',
  'conversationId',
  'protocol',
  'ontology',
  'priority',
] as const;

const REQUEST_FIELDS = ['performative', 'priority', 'protocol', 'conversationId', 'inReplyTo', 'language', 'ontology'];

export function messageFrom(context: TurnContext, args: Arguments): Message {
  return addressed(context, args.read(0, 'message', context.services.profile.message, 1));
}

export function replyFrom({ agent, services }: TurnContext, performative: Value | undefined, args: Arguments): Message {
  const limit = services.profile.message;
  const question: Record<string, Value | undefined> = {};
  for (const field of QUESTION_FIELDS) question[field] = args.readProperty(0, field, limit);
  if (!isAddress(question.sender)) throw new MidgeError('bad-input', 'ctx.reply needs the message to answer first.');
  const content = args.read(2, 'content', limit);
  return checkMessage(replyTo(question as Question, agent.address, performative as Performative, content));
}

export function requestFrom(context: TurnContext, to: Value | undefined, args: Arguments, timeout: number): Message {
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

function addressed({ agent, services }: TurnContext, fields: Value | undefined): Message {
  if (!isObject(fields)) return checkMessage(fields);
  const resolve = (name: Value): Value => (typeof name === 'string' ? addressOn(services.node, name) : name);
  const receivers = Array.isArray(fields.receivers) ? fields.receivers.map(resolve) : fields.receivers;
  return checkMessage({ ...fields, receivers, sender: agent.address });
}
