import * as v from 'valibot';
import { addressOf, MANAGER, nameOf, nodeOf } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { stringifyJson } from '../../encoding/json.ts';
import { type Caller, checkMay, checkReaches } from '../api/caller.ts';
import { type Call, count, milliseconds, route } from '../api/route.ts';
import type { Node } from '../node.ts';
import type { Draft } from '../operator/endpoint.ts';
import type { Received } from '../operator/inbox.ts';
import { ask, draftFromJson, expiring, type Receipt } from './ask.ts';

export const SENDING = { message: v.unknown(), wait: v.optional(milliseconds, 0), expires: v.optional(milliseconds) };

/** The kernel's routes, which every node serves. */
export function operatorRoutes(node: Node) {
  return [
    /** Sends a message as the operator, and waits for its reply. */
    route('POST', '/v1/messages', 'send', SENDING, ({ message, wait, expires }, call) =>
      command(node, expiring(node, draftFromJson(node, message), expires), wait, call),
    ),
    /** Lists what became of the latest messages to other nodes. */
    route('GET', '/v1/outbox', 'read', {}, (_, { caller }) =>
      node.deliveries.list().filter(({ to }) => caller.reaches(nodeOf(to))),
    ),
    /** Lists the messages for the operators that nobody waited for. */
    route(
      'GET',
      '/v1/inbox',
      'read',
      { after: v.optional(count(), 0), limit: v.optional(count(1000), 100), wait: v.optional(milliseconds, 0) },
      ({ after, limit, wait }, call) => readInbox(node, after, limit, wait, call),
    ),
  ];
}

/** Sends a message for a caller who may send it, and enters it in the audit log. */
export function command(node: Node, draft: Draft, wait: number, call: Call): Promise<Receipt> {
  const { caller, signal, record, idFor } = call;
  const { performative, receivers, replyTo = [], content, replyWith: fresh = node.operator.newId() } = draft;
  for (const address of [...receivers, ...replyTo]) {
    checkReaches(caller, nodeOf(address));
    // A node's manager takes every kind of order.
    if (nameOf(address) === MANAGER) checkMay(caller, 'admin');
  }
  const replyWith = idFor?.(receivers.join(), fresh) ?? fresh;
  record('send', `${receivers.join(', ')}: ${performative} ${stringifyJson(content) ?? ''}`, replyWith);
  return ask(node, { ...draft, replyWith }, { wait, signal, mayHear: caller.reaches });
}

/** The agent that a message is about. A manager's answer about a visitor has the visitor's address as its `conversationId`. */
const agentBehind = ({ sender, conversationId }: Message): string =>
  nameOf(sender) === MANAGER && conversationId?.includes('@') ? conversationId : sender;

/** Hides the messages that a caller may not see, and the node that its agent is visiting if it may not see that. */
function shownTo(caller: Caller, received: Received): Received | undefined {
  const { message } = received;
  const home = nodeOf(agentBehind(message));
  if (!caller.reaches(home)) return undefined;
  if (caller.reaches(nodeOf(message.sender))) return received;
  return { ...received, message: { ...message, sender: addressOf(MANAGER, home) } };
}

export async function readInbox(
  node: Node,
  after: number,
  limit: number,
  wait: number,
  call: Call,
): Promise<Received[]> {
  const { operator, services } = node;
  const end = services.clock.monotonic() + wait;
  for (let seen = after; ; ) {
    await operator.inbox.untilAfter(seen, end - services.clock.monotonic(), call.signal);
    const page = await operator.inbox.read(seen, limit);
    const visible = page.flatMap((received) => shownTo(call.caller, received) ?? []);
    if (visible.length > 0 || page.length === 0 || call.signal.aborted) return visible;
    seen = (page.at(-1) as Received).number;
  }
}
