import { addressOf, GATEWAY_OPERATOR, matchesPattern, nameOf, nodeOf, OPERATOR } from '../acl/address.ts';
import type { Message } from '../acl/message.ts';
import { isAsking, isComplaint } from '../acl/replies.ts';
import { ACCEPT_LOCAL, ACCEPT_OPERATORS, type Manifest } from '../bundle/manifest.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import type { Journal } from '../store/journal.ts';
import type { Agent } from './agent.ts';

/** Durable, so that a conversation can go on after a restart. */
export type Contacts = {
  /** Who has written to the agent, and so may be answered without a grant. */
  readonly writers: string[];
  /** Replies that may come in although `accept` does not name their sender. */
  readonly awaited: string[];
};

const REMEMBERED = 1024;

export function isOperator(address: string, node: string): boolean {
  return address === GATEWAY_OPERATOR || address === addressOf(OPERATOR, node);
}

export function hasGrant({ grants }: Manifest, kind: string, target: string): boolean {
  return grants.some((grant) => grant.startsWith(kind) && matchesPattern(grant.slice(kind.length), target));
}

export function maySend(agent: Agent, manifest: Manifest, receiver: string): boolean {
  if (receiver === agent.address || agent.contacts?.writers.includes(receiver)) return true;
  const isLocal = nodeOf(receiver) === nodeOf(agent.address);
  return manifest.grants.some((grant) => {
    if (!grant.startsWith('send:')) return false;
    const pattern = grant.slice('send:'.length);
    // `send:logger` and `send:pump-*` name agents on this node only.
    const namesNode = pattern === '*' || pattern.includes('@');
    return namesNode ? matchesPattern(pattern, receiver) : isLocal && matchesPattern(pattern, nameOf(receiver));
  });
}

export function mayStartConversation(agent: Agent, accept: readonly string[], sender: string): boolean {
  if (sender === agent.address) return true;
  const node = nodeOf(agent.address);
  for (const rule of accept) {
    if (
      rule === ACCEPT_OPERATORS
        ? isOperator(sender, node)
        : rule === ACCEPT_LOCAL
          ? nodeOf(sender) === node
          : matchesPattern(rule, sender)
    ) {
      return true;
    }
  }
  return false;
}

/** A stranger cannot get a request in by dressing it as a reply. */
export function isAwaitedReply({ contacts }: Agent, message: Message): boolean {
  if (!contacts || isAsking(message)) return false;
  return [message.inReplyTo, message.conversationId, ''].some(
    (thread) => thread !== undefined && contacts.awaited.includes(`${message.sender} ${thread}`),
  );
}

export function rememberWriter(agent: Agent, message: Message, journal: Journal): void {
  remember(agent, 'writers', message.sender, journal);
  if (message.replyTo) for (const address of message.replyTo) remember(agent, 'writers', address, journal);
}

export function awaitReplies(agent: Agent, accept: readonly string[], message: Message, journal: Journal): void {
  if (isComplaint(message)) return;
  for (const receiver of message.receivers) {
    if (mayStartConversation(agent, accept, receiver)) continue;
    const threads = [message.replyWith, message.conversationId].filter((thread) => thread !== undefined);
    for (const thread of threads.length > 0 ? threads : [''])
      remember(agent, 'awaited', `${receiver} ${thread}`, journal);
  }
}

function remember(agent: Agent, kind: keyof Contacts, entry: string, journal: Journal): void {
  agent.contacts ??= { writers: [], awaited: [] };
  const { contacts } = agent;
  const list = contacts[kind];
  const index = list.lastIndexOf(entry);
  // A regular is moved to the back only when it nears the end, which saves a write on every message.
  if (index >= 0 && list.length - index <= REMEMBERED / 2) return;
  if (index >= 0) list.splice(index, 1);
  if (list.push(entry) > REMEMBERED) list.shift();
  journal.put(`contacts/${agent.name}`, () => encodeCbor(contacts));
}
