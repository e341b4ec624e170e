import { isOperator, matchesPattern, nodeOf } from '../acl/address.ts';
import type { Message } from '../acl/message.ts';
import { isAsking, isComplaint } from '../acl/replies.ts';
import { ACCEPT_LOCAL, ACCEPT_OPERATORS } from '../bundle/manifest.ts';
import type { Journal } from '../store/journal.ts';
import type { Agent } from './agent.ts';
import { ContactList } from './contact-list.ts';
import { CONTACTS } from './tables.ts';

/** Each is a list on the agent, and a table in the store, so that a conversation can go on after a restart. */
const KINDS = ['writers', 'awaited'] as const;
type Kind = (typeof KINDS)[number];

/** How many of each list move with an agent. */
const CARRIED = 256;

export function mayStartConversation({ address, deployment }: Agent, sender: string): boolean {
  if (sender === address) return true;
  const node = nodeOf(address);
  for (const rule of deployment.accept) if (accepts(rule, sender, node)) return true;
  return false;
}

function accepts(rule: string, sender: string, node: string): boolean {
  if (rule === ACCEPT_OPERATORS) return isOperator(sender, node);
  return rule === ACCEPT_LOCAL ? nodeOf(sender) === node : matchesPattern(rule, sender);
}

/** A request never counts, so a stranger cannot get one in by giving it an `inReplyTo`. */
export function isAwaitedReply({ awaited }: Agent, message: Message): boolean {
  if (!awaited || isAsking(message)) return false;
  return [message.inReplyTo, message.conversationId, ''].some(
    (thread) => thread !== undefined && awaited.has(`${message.sender} ${thread}`),
  );
}

/** Whether it is a node's delivery failure, for a peer that the agent has lately written to in any thread. */
export function isBounce({ awaited }: Agent, { performative, params, sender }: Message): boolean {
  return performative === 'failure' && params?.delivery !== undefined && !!awaited?.hasStartingWith(`${sender} `);
}

export function rememberWriter(agent: Agent, message: Message, journal: Journal): void {
  remember(agent, 'writers', message.sender, journal);
  if (message.replyTo) for (const address of message.replyTo) remember(agent, 'writers', address, journal);
}

export function awaitReplies(agent: Agent, message: Message, journal: Journal): void {
  if (isComplaint(message)) return;
  for (const receiver of message.receivers) {
    if (mayStartConversation(agent, receiver)) continue;
    const threads = [message.replyWith, message.conversationId].filter((thread) => thread !== undefined);
    for (const thread of threads.length > 0 ? threads : [''])
      remember(agent, 'awaited', `${receiver} ${thread}`, journal);
  }
}

/** An agent and its copy may write to each other, and each accepts the other's replies and `inform`s. */
export function introduce(agent: Agent, copy: string, journal: Journal): void {
  remember(agent, 'writers', copy, journal);
  remember(agent, 'awaited', `${copy} `, journal);
}

export const packContacts = ({ writers, awaited }: Agent): Record<Kind, string[]> => ({
  writers: writers?.latest(CARRIED) ?? [],
  awaited: awaited?.latest(CARRIED) ?? [],
});

/** In memory only, until `saveContacts`. */
export function unpackContacts(agent: Agent, lists: Record<Kind, readonly string[]>): void {
  for (const kind of KINDS) if (lists[kind].length > 0) agent[kind] = ContactList.of(lists[kind]);
}

export function saveContacts(agent: Agent, journal: Journal): void {
  for (const kind of KINDS) agent[kind]?.save(CONTACTS[kind].under(agent.name), journal);
}

export function eraseContacts(agent: Agent, journal: Journal): void {
  for (const kind of KINDS) agent[kind]?.erase(CONTACTS[kind].under(agent.name), journal);
}

function remember(agent: Agent, kind: Kind, entry: string, journal: Journal): void {
  const list = contactsOf(agent, kind);
  if (!list.isFresh(entry)) list.add(entry, CONTACTS[kind].under(agent.name), journal);
}

export function contactsOf(agent: Agent, kind: Kind): ContactList {
  agent[kind] ??= new ContactList();
  return agent[kind];
}
