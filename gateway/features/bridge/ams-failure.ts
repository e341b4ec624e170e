import { isAddress, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { parseSl, writeSl } from '../../../runtime/fipa/sl.ts';
import { agentIn, isSame, membersOf, plainText } from '../fipa-platform/descriptions.ts';
import { AMS, AMS_ADDRESS, type Platform } from '../fipa-platform/platform.ts';

/*
 * When a message cannot be delivered, Midge answers in its receiver's name, and FIPA in the name of the AMS
 * (SC00067). These turn one into the other, so that a conversation on either side ends at once.
 */

const LONGEST_REASON = 600;

export function toAmsFailure(message: Message, platform: Platform): Message {
  const { params, content, sender, receivers, ...fields } = message;
  if (message.performative !== 'failure' || !params?.delivery || !isObject(content)) return message;
  const action = ['action', platform.identifierOf(receivers[0] as string), ['ACLMessage']];
  const error = ['MTS-error', platform.identifierOf(sender), ['internal-error', `${content.code}: ${content.message}`]];
  return { ...fields, sender: AMS_ADDRESS, receivers, content: writeSl([action, error]), language: 'fipa-sl0' };
}

export function fromAmsFailure(message: Message): Message {
  const { language: _, content, sender, ...fields } = message;
  if (message.performative !== 'failure' || !isSame(nameOf(sender), AMS) || typeof content !== 'string') return message;
  const [identifier, cause] = errorIn(content);
  const receiver = agentIn(identifier);
  if (!isAddress(receiver) || !isSame(nodeOf(receiver), nodeOf(sender))) return message;
  const reason = plainText(membersOf(cause)[0] ?? 'no reason was given.').slice(0, LONGEST_REASON);
  const usual = /^Agent not found/.test(reason) ? 'not-found' : 'unreachable';
  const [, code = usual, text = reason] = /^([a-z-]+): (.*)$/s.exec(reason) ?? [];
  const delivery = code === 'expired' ? 'expired' : 'refused';
  return { ...fields, sender: receiver, content: { code, message: text.toWellFormed() }, params: { delivery } };
}

function errorIn(content: string): ReturnType<typeof membersOf> {
  try {
    const [error] = membersOf(parseSl(content));
    return Array.isArray(error) && error[0] === 'MTS-error' ? membersOf(error) : [];
  } catch {
    return [];
  }
}
