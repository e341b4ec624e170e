import { GATEWAY_MANAGER, GATEWAY_OPERATOR, MANAGER, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Parcel } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { KiB } from '../../../runtime/base/units.ts';
import { isObject, type Value } from '../../../runtime/encoding/value.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { searchFor } from '../../core/api/search-words.ts';

export interface TraceEntry {
  /** Rises by one for each message since the gateway started. */
  readonly number: number;
  readonly time: number;
  /** Its size in CBOR, before a link shortens its names. */
  readonly bytes: number;
  readonly message: Message;
  /** Why only a part of the message is kept. */
  readonly cut: 'large' | 'management' | null;
}

export interface TraceQuery {
  readonly limit: number;
  /** Only those with a lower number, for the next page. */
  readonly before?: number;
  /** Words of an address, a performative, an ontology, an id or the content. */
  readonly text?: string;
  readonly management?: boolean;
}

export const TRACED_MESSAGES = 5000;
export const LARGEST_TRACED = 2 * KiB;
const MOST_RECEIVERS = 16;

const endsOf = ({ sender, receivers }: Message): string[] => [sender, ...receivers];
const isManager = (address: string): boolean => nameOf(address) === MANAGER;

/** The latest messages that the gateway has sent, taken or passed on. It is in RAM only. */
export class Trace {
  readonly #ring: TraceEntry[] = [];
  #count = 0;

  add({ message, bytes: { length: bytes } }: Parcel, time: number): void {
    // Orders carry bundles and configuration, which a token that may only read must not see.
    const isManagement = isManager(message.sender) || message.receivers.some(isManager);
    const cut = isManagement ? 'management' : bytes > LARGEST_TRACED ? 'large' : null;
    const number = ++this.#count;
    this.#ring[number % TRACED_MESSAGES] = { number, time, bytes, message: cut ? outlineOf(message) : message, cut };
  }

  /** Newest first. */
  read({ limit, before = Number.POSITIVE_INFINITY, text = '', management }: TraceQuery, caller: Caller): TraceEntry[] {
    const isSought = searchFor(text);
    const oldest = Math.max(1, this.#count - TRACED_MESSAGES + 1);
    const entries: TraceEntry[] = [];
    for (let number = Math.min(this.#count, before - 1); number >= oldest && entries.length < limit; number--) {
      const entry = this.#ring[number % TRACED_MESSAGES] as TraceEntry;
      if (entry.cut === 'management' && !management) continue;
      if (isVisible(entry.message, caller) && (!text || isSought(textOf(entry.message)))) entries.push(entry);
    }
    return entries;
  }
}

function outlineOf({ performative, sender, receivers, content }: Message): Message {
  const action = isObject(content) && typeof content.action === 'string' && content.action.length <= 64;
  return {
    performative,
    sender,
    receivers: receivers.slice(0, MOST_RECEIVERS),
    ...(action && { content: { action: content.action as string } }),
  };
}

/** A limited token sees what its devices say to each other and to the gateway's operators, and nothing else. */
function isVisible(message: Message, caller: Caller): boolean {
  const isReached = (address: string): boolean => caller.reaches(nodeOf(address));
  const isGatewayService = (address: string): boolean => address === GATEWAY_OPERATOR || address === GATEWAY_MANAGER;
  const ends = endsOf(message);
  return ends.some(isReached) && ends.every((address) => isReached(address) || isGatewayService(address));
}

function textOf(message: Message): string {
  const { performative, ontology, replyWith, inReplyTo, conversationId, content } = message;
  return [...endsOf(message), performative, ontology, replyWith, inReplyTo, conversationId, wordsIn(content)].join(' ');
}

/** Not as JSON, whose escapes would join a word to the line break before it. */
function wordsIn(value: Value | undefined): string {
  if (Array.isArray(value)) return value.map(wordsIn).join(' ');
  if (isObject(value))
    return Object.entries(value)
      .map(([key, member]) => `${key} ${wordsIn(member)}`)
      .join(' ');
  return value === undefined || value instanceof Uint8Array ? '' : String(value);
}
